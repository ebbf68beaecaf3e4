#include "decoder/segment.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "base/bytes.h"

namespace pt2calls {
namespace {

using perf::kPsbBytes;
constexpr size_t kLookAhead = 256;
constexpr size_t kReadSize = size_t{1} << 16;

}  // namespace

void SegmentReader::skip_chunks(const std::function<bool(Tsc)>& is_too_early) {
  const std::vector<TraceChunk>& chunks = stream_.chunks;
  while (chunk_ < chunks.size() && chunks[chunk_].reference != Tsc{} &&
         is_too_early(chunks[chunk_].reference))
    ++chunk_;
  // The segment that is wanted may begin in an earlier chunk.
  for (uint64_t margin = 0; chunk_ > 0 && margin < 2 * kReadSize;) margin += chunks[--chunk_].size;
  for (const TraceChunk& chunk : std::span(chunks).first(chunk_)) bytes_read_ += chunk.size;
}

// False at a loss or at the end of the stream.
bool SegmentReader::read_more() {
  if (at_loss_ || chunk_ == stream_.chunks.size()) return false;
  buffer_.erase(buffer_.begin(), buffer_.begin() + static_cast<ptrdiff_t>(start_));
  start_ = 0;
  const TraceChunk& chunk = stream_.chunks[chunk_];
  const size_t count = std::min(kReadSize, chunk.size - read_of_chunk_);
  buffer_.resize(buffer_.size() + count);
  file_.read_at((chunk.offset + read_of_chunk_).value,
                std::as_writable_bytes(std::span(buffer_).last(count)));
  reference_ = chunk.reference;
  read_of_chunk_ += count;
  bytes_read_ += count;
  position_read_to_ = chunk.position + read_of_chunk_;
  if (read_of_chunk_ == chunk.size) {
    at_loss_ = chunk.loss_after;
    read_of_chunk_ = 0;
    ++chunk_;
  }
  return true;
}

// The offset from start_ of the first PSB at or after `from`, looking up to about `limit`.
std::optional<size_t> SegmentReader::find_psb(size_t from, size_t limit) {
  for (;;) {
    const uint8_t* begin = buffer_.data() + start_;
    const void* found =
        from < held() ? memmem(begin + from, held() - from, kPsbBytes.data(), kPsbBytes.size())
                      : nullptr;
    if (found != nullptr) {
      size_t offset = static_cast<const uint8_t*>(found) - begin;
      while (held() < offset + kLookAhead && read_more()) {
      }
      // The packet before may end in bytes that look like the start of a PSB.
      const std::string_view text = as_text(Bytes(buffer_).subspan(start_));
      for (int i = 0; i < 4 && text.substr(offset + 2).starts_with(kPsbBytes); ++i) offset += 2;
      return offset;
    }
    from = std::max(from, held() - std::min(held(), kPsbBytes.size() - 1));
    if (from > limit || !read_more()) return std::nullopt;
  }
}

// Returns how many bytes it skipped.
uint64_t SegmentReader::skip_to_psb() {
  uint64_t skipped = 0;
  for (;;) {
    const std::optional<size_t> psb = find_psb(0, kReadSize);
    const bool is_last_piece = at_loss_ || chunk_ == stream_.chunks.size();
    const size_t count = psb.value_or(is_last_piece ? held() : held() - (kPsbBytes.size() - 1));
    // The part of a ring buffer that was never written holds zeros.
    const Bytes passed = Bytes(buffer_).subspan(start_, count);
    if (std::ranges::any_of(passed, [](uint8_t byte) { return byte != 0; })) skipped += count;
    start_ += count;
    if (psb || (is_last_piece && !std::exchange(at_loss_, false))) return skipped;
  }
}

bool SegmentReader::next(Segment& segment) {
  segment.unusable_bytes = skip_to_psb();
  if (held() == 0) return false;
  segment.reference = reference_;
  segment.position = position_read_to_ - held();
  const std::optional<size_t> next_psb = find_psb(kPsbBytes.size(), kLargestSegment);
  segment.size = next_psb.value_or(held());
  segment.loss_after.reset();
  if (!next_psb && at_loss_) {
    segment.loss_after = cause_of_losses_;
  } else if (!next_psb && chunk_ < stream_.chunks.size()) {
    segment.loss_after = GapKind::kBadPacket;
  }
  const auto take = [&](size_t count) {
    const Bytes taken = Bytes(buffer_).subspan(start_, count);
    segment.bytes.insert(segment.bytes.end(), taken.begin(), taken.end());
  };
  segment.bytes.clear();
  take(segment.size);
  start_ += segment.size;
  if (!next_psb) segment.unusable_bytes += skip_to_psb();
  take(std::min(held(), kLookAhead));
  return true;
}

}  // namespace pt2calls
