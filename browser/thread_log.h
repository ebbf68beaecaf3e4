#pragma once

#include <algorithm>
#include <compare>
#include <string>
#include <utility>
#include <vector>

#include "base/spool.h"
#include "browser/coded_span.h"
#include "browser/record_code.h"

namespace pt2calls::browser {

// Where a record is in its thread's log.
struct LogPlace {
  uint32_t chunk = 0;
  uint32_t offset = 0;

  [[nodiscard]] LogPlace next() const { return {chunk, offset + 1}; }
  friend auto operator<=>(const LogPlace&, const LogPlace&) = default;
};

struct LogEntry {
  Record record;
  LogPlace place;
  uint32_t depth = 0;  // Of the frame that enters or exits, or else of the innermost. From 1.
  uint64_t gaps = 0;   // The thread's so far.
};

// All records of one thread, in chunks that can each be read alone.
class ThreadLog {
 public:
  // A summary of one chunk, which lets most searches skip its records.
  struct Chunk {
    Spool::Ticket ticket;
    Moment first;
    uint32_t records = 0;
    // How many frames were open.
    uint32_t depth_before = 0;
    uint32_t least_depth = 0;
    uint32_t most_depth = 0;
    uint64_t gaps_before = 0;
    bool has_gap = false;
    std::vector<FunctionId> entered;  // Sorted.

    [[nodiscard]] bool enters(FunctionId function) const {
      return std::ranges::binary_search(entered, function);
    }
  };

  explicit ThreadLog(Spool& spool) : spool_(&spool) {}

  // `depth` is how many frames are open after it.
  void add(const Record& record, uint32_t depth) {
    if (open_.records == 0 || bytes_.size() - used_ < record_code::kMostBytes) [[unlikely]]
      make_room(record);
    used_ = record_code::write(record, last_, &bytes_[used_]) - bytes_.data();
    last_ = record.moment;
    open_.least_depth = std::min(open_.least_depth, depth);
    open_.most_depth = std::max(open_.most_depth, depth);
    depth_ = depth;
    if (++open_.records >= kRecordsInChunk) [[unlikely]]
      end_chunk();
  }
  // `first` is its first record, `rest` the code of the others, and `end` the moment of the last.
  void add(const CodedSpan& span, const Record& first, std::string_view rest, const Moment& end);
  // Call these two before add() for the same record.
  void note_enter(FunctionId function) {
    const uint32_t word = index_of(function) / 64;
    if (word >= is_entered_.size()) [[unlikely]]
      is_entered_.resize(word + 1);
    is_entered_[word] |= uint64_t{1} << (index_of(function) % 64);
  }
  void note_gap() {
    open_.has_gap = true;
    ++gaps_;
  }
  // Makes all that was added readable, and frees the buffers. More may be added later.
  void flush();

  [[nodiscard]] const std::vector<Chunk>& chunks() const { return chunks_; }
  [[nodiscard]] uint32_t records_in_buffer() const { return open_.records; }
  [[nodiscard]] uint64_t gaps() const { return gaps_; }

  // The last chunk that begins before `value`, or else the first.
  template <typename Measure>
  [[nodiscard]] uint32_t chunk_before(uint64_t value, const Measure& measure) const {
    const auto later = std::ranges::partition_point(
        chunks_, [&](const Chunk& chunk) { return measure(chunk.first) < value; });
    return static_cast<uint32_t>(std::max<ptrdiff_t>(later - chunks_.begin(), 1) - 1);
  }

  // Both go on while `visit` returns true.
  template <typename Visit>
  void scan_chunk(uint32_t number, const Visit& visit) const {
    const Chunk& chunk = chunks_[number];
    const std::string bytes = spool_->get(chunk.ticket);
    const char* in = bytes.data();
    LogEntry entry{{.moment = chunk.first}, {number, 0}, 0, chunk.gaps_before};
    for (uint32_t open = chunk.depth_before; entry.place.offset < chunk.records;
         ++entry.place.offset) {
      in = record_code::read(in, entry.record);
      entry.depth = open += uint32_t{entry.record.kind == RecordKind::kEnter};
      open -= uint32_t{entry.record.is_exit()};
      entry.gaps += uint64_t{entry.record.kind == RecordKind::kGap};
      if (!visit(std::as_const(entry))) return;
    }
  }

  // Passes over the chunks that `wants` refuses.
  template <typename Wants, typename Visit>
  void scan(LogPlace from, const Wants& wants, const Visit& visit) const {
    bool goes_on = true;
    for (uint32_t number = from.chunk; goes_on && number < chunks_.size(); ++number) {
      if (!wants(chunks_[number])) continue;
      const uint32_t skipped = number == from.chunk ? from.offset : 0;
      scan_chunk(number, [&](const LogEntry& entry) {
        goes_on = entry.place.offset < skipped || visit(entry);
        return goes_on;
      });
    }
  }

 private:
  static constexpr uint32_t kRecordsInChunk = 16384;

  void make_room(const Record& record);
  void end_chunk();

  Spool* spool_;
  std::vector<Chunk> chunks_;
  Chunk open_;
  std::string bytes_;
  size_t used_ = 0;
  std::vector<uint64_t> is_entered_;  // A bit for each function.
  Moment last_;
  uint32_t depth_ = 0;
  uint64_t gaps_ = 0;
};

inline bool any_chunk(const ThreadLog::Chunk& /*chunk*/) { return true; }

}  // namespace pt2calls::browser
