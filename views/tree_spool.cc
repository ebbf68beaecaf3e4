#include "views/tree_spool.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

#include "base/bytes.h"

namespace pt2calls {
namespace {

constexpr size_t kLeastRoom = 16;
// One thread's lines stay in the processor's cache. Many threads need more room in all, because a
// line that is spilled before it ends costs a system call.
constexpr size_t kMostRoomOfOne = size_t{1} << 14;
constexpr size_t kMostRoomInAll = size_t{1} << 20;

// File I/O is the most expensive part of spooling, so nearly every line is packed into these bits.
// A line that does not fit, or has not ended, is stored as a packed zero and then the whole
// TreeLine.
constexpr int kCaptionBits = 20;
constexpr int kDepthBits = 10;
constexpr int kLengthBits = 18;
constexpr size_t kPackedBytes = (kCaptionBits + kDepthBits + kLengthBits) / 8;
constexpr size_t kWholeBytes = kPackedBytes + sizeof(TreeLine);

constexpr uint64_t low_bits(uint64_t word, int count) {
  return word & ((uint64_t{1} << count) - 1);
}

bool can_pack(const TreeLine& line) {
  const uint64_t excess =
      line.caption.bits >> kCaptionBits | line.depth >> kDepthBits | line.length >> kLengthBits;
  return excess == 0 && line.caption != CaptionId{};
}

// These two touch a whole word, which reaches a little beyond a packed line.
char* pack_line(const TreeLine& line, char* to) {
  if (!can_pack(line)) [[unlikely]] {
    std::memset(to, 0, kPackedBytes);
    std::memcpy(to + kPackedBytes, &line, sizeof line);
    return to + kWholeBytes;
  }
  const uint64_t word =
      (line.length << kDepthBits | line.depth) << kCaptionBits | line.caption.bits;
  std::memcpy(to, &word, sizeof word);
  return to + kPackedBytes;
}

const char* unpack_line(const char* from, TreeLine& line) {
  uint64_t word = 0;
  std::memcpy(&word, from, sizeof word);
  if (low_bits(word, kCaptionBits) == 0) [[unlikely]] {
    std::memcpy(&line, from + kPackedBytes, sizeof line);
    return from + kWholeBytes;
  }
  line = {.length = low_bits(word >> (kCaptionBits + kDepthBits), kLengthBits),
          .caption = {static_cast<uint32_t>(low_bits(word, kCaptionBits))},
          .depth = static_cast<uint32_t>(low_bits(word >> kCaptionBits, kDepthBits))};
  return from + kPackedBytes;
}

}  // namespace

void TreeSpool::make_room(Lines& lines) {
  const bool is_memory_full = room_in_all_ + std::max(lines.room, kLeastRoom) > kMostRoomInAll;
  const bool has_its_share = 2 * lines.room * threads_with_room_ >= kMostRoomInAll;
  if (lines.room == kMostRoomOfOne || (is_memory_full && has_its_share)) {
    spill(lines);
    return;
  }
  // Threads that have gone quiet must not keep the memory from busy ones.
  if (is_memory_full) spill_and_free_all();
  if (lines.room == 0) ++threads_with_room_;
  const size_t more = std::max(lines.room, kLeastRoom);
  room_in_all_ += more;
  lines.room += more;
  lines.recent.resize(lines.room);
}

void TreeSpool::spill_and_free_all() {
  for (Lines& lines : threads_) {
    if (lines.count > 0) spill(lines);
    lines.recent = std::vector<TreeLine>();
    lines.room = 0;
  }
  room_in_all_ = threads_with_room_ = 0;
}

void TreeSpool::spill(Lines& lines) {
  if (!file_.is_open()) {
    file_ = Descriptor::temporary();
    packed_.resize(sizeof(Block) + (kMostRoomOfOne * kWholeBytes));
    unpacked_.resize(kMostRoomOfOne);
  }
  char* const start = packed_.data();
  char* end = std::fill_n(start, sizeof(Block), 0);
  for (const TreeLine& line : std::span(lines.recent).first(lines.count)) {
    if (line.caption == CaptionId{}) [[unlikely]] {
      lines.unended.push_back(file_end_ + (end - start) + kPackedBytes);
    }
    end = pack_line(line, end);
  }
  const Block block{file_end_, static_cast<uint32_t>(end - start),
                    static_cast<uint32_t>(lines.count)};
  file_.write_at(block.offset.value, {start, end});
  if (lines.spilled_count == 0) {
    lines.first = block;
  } else {
    file_.write_at(lines.last.offset.value, raw_bytes(block));
  }
  lines.last = block;
  file_end_ = file_end_ + block.bytes;
  lines.spilled_count += std::exchange(lines.count, 0);
}

void TreeSpool::end_spilled_line(Lines& lines, uint64_t length, CaptionId caption) {
  const TreeLine line{.length = length, .caption = caption};
  file_.write_at(lines.unended.back().value, raw_bytes(line).substr(0, offsetof(TreeLine, depth)));
  lines.unended.pop_back();
}

void TreeSpool::read(const Lines& lines,
                     const std::function<void(std::span<const TreeLine>)>& visit) {
  for (Block block = lines.first; block.lines > 0;) {
    file_.read_at(block.offset.value,
                  std::as_writable_bytes(std::span(packed_).first(block.bytes)));
    const std::span unpacked = std::span(unpacked_).first(block.lines);
    const char* from = packed_.data() + sizeof block;
    for (TreeLine& line : unpacked) from = unpack_line(from, line);
    std::memcpy(&block, packed_.data(), sizeof block);
    visit(unpacked);
  }
  visit(std::span(lines.recent).first(lines.count));
}

}  // namespace pt2calls
