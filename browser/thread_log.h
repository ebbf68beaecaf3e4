#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <compare>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/span_outline.h"
#include "base/spool.h"
#include "browser/record_code.h"
#include "model/span_transfers.h"
#include "model/transfer_list.h"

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

// How many frames were open in a chunk or a span. Most searches can skip its records by that.
struct Depths {
  uint32_t least_depth = 0;
  uint32_t most_depth = 0;
};

// Stands in a log for the records of a span, which are decoded again when they are read.
struct LoggedSpan : Depths {
  Moment first;
  Moment last;
  LogPlace begin;
  LogPlace end;
  RangeId range{};
  uint32_t first_transfer = 0;  // In its range.
  uint32_t transfers = 0;
};

// What the logs of all threads have in common.
struct LogStore {
  Spool spool;
  const TraceContext& context;
  bool nests_tail_calls = false;
  std::function<std::shared_ptr<const TransferList>(RangeId)> transfers_of;
};

inline constexpr auto kAnyPart = [](const Depths&) { return true; };
// A span has only whole, plain calls, so many searches need none.
inline constexpr auto kNoSpan = [](const LoggedSpan&) { return false; };

// All records of one thread, in chunks that can each be read alone.
class ThreadLog {
 public:
  struct Chunk : Depths {
    Spool::Ticket ticket;
    Moment first;
    uint32_t records = 0;
    uint32_t depth_before = 0;
    uint64_t gaps_before = 0;
    bool has_gap = false;
    uint32_t ranges = 0;  // How many have to be decoded for its spans.
    // Sorted. It may also have functions that the thread entered earlier in one of those ranges.
    std::vector<FunctionId> entered;

    [[nodiscard]] bool enters(FunctionId function) const {
      return std::ranges::binary_search(entered, function);
    }
  };

  explicit ThreadLog(LogStore& store) : store_(&store) {}

  // `depth` is how many frames are open after it.
  void add(const Record& record, uint32_t depth) {
    if (open_.records == 0 || bytes_.size() - used_ < record_code::kMostBytes) [[unlikely]]
      make_room(record.moment);
    used_ = record_code::write(record, last_, &bytes_[used_]) - bytes_.data();
    last_ = record.moment;
    open_.least_depth = std::min(open_.least_depth, depth);
    open_.most_depth = std::max(open_.most_depth, depth);
    depth_ = depth;
    ++open_.records;
    if (used_ >= kBytesInChunk) [[unlikely]]
      end_chunk();
  }
  void add(const SkippedSpan& span, const SpanOutline& outline);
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
  // Makes all that was added readable, and frees the largest buffers. More may be added later.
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

  // These pass over the chunks and the spans that are not wanted, and go on while `visit` returns
  // true.
  template <typename WantsSpan, typename Visit>
  void scan_chunk(uint32_t number, const WantsSpan& wants_span, const Visit& visit) const {
    const Chunk& chunk = chunks_[number];
    const std::string bytes = store_->spool.get(chunk.ticket);
    SpanTools tools{{store_->context.code, store_->nests_tail_calls}};
    const char* in = bytes.data();
    LogEntry entry{{.moment = chunk.first}, {number, 0}, 0, chunk.gaps_before};
    for (uint32_t open = chunk.depth_before; entry.place.offset < chunk.records;) {
      if (*in == record_code::kSpan) [[unlikely]] {
        LoggedSpan span;
        std::memcpy(&span, in + 1, sizeof span);
        in += 1 + sizeof span;
        if (wants_span(span) && !scan_span(span, entry.gaps, tools, visit)) return;
        entry.record.moment = span.last;
        entry.place = span.end;
        continue;
      }
      in = record_code::read(in, entry.record);
      entry.depth = open += uint32_t{entry.record.kind == RecordKind::kEnter};
      open -= uint32_t{entry.record.is_exit()};
      entry.gaps += uint64_t{entry.record.kind == RecordKind::kGap};
      if (!visit(std::as_const(entry))) return;
      ++entry.place.offset;
    }
  }

  template <typename WantsChunk, typename WantsSpan, typename Visit>
  void scan(LogPlace from, const WantsChunk& wants_chunk, const WantsSpan& wants_span,
            const Visit& visit) const {
    bool goes_on = true;
    for (uint32_t number = from.chunk; goes_on && number < chunks_.size(); ++number) {
      if (!wants_chunk(chunks_[number])) continue;
      const uint32_t skipped = number == from.chunk ? from.offset : 0;
      scan_chunk(
          number, [&](const LoggedSpan& span) { return span.end > from && wants_span(span); },
          [&](const LogEntry& entry) {
            goes_on = entry.place.offset < skipped || visit(entry);
            return goes_on;
          });
    }
  }

 private:
  // The last range of a CPU in which the thread had a span.
  struct OpenRange {
    RangeId id = kNoRange;
    size_t chunk = SIZE_MAX;  // The last that has one of its spans.
    // What its outlines have named so far. Its later spans may enter those too.
    std::vector<FunctionId> entered;
  };

  // What the spans of one chunk are read with.
  struct SpanTools {
    SpanFrames frames;
    absl::flat_hash_map<RangeId, std::shared_ptr<const TransferList>> ranges;
  };

  static constexpr size_t kBytesInChunk = 96 << 10;

  template <typename Visit>
  bool scan_span(const LoggedSpan& span, uint64_t gaps, SpanTools& tools,
                 const Visit& visit) const {
    std::shared_ptr<const TransferList>& of_range = tools.ranges[span.range];
    if (!of_range) of_range = store_->transfers_of(span.range);
    const std::span<const Transfer> transfers = transfers_of_span(
        of_range->from(0), span.first_transfer, span.first_transfer + span.transfers,
        static_cast<uint32_t>(span.last.insns - span.first.insns));
    const uint64_t insns_before = span.first.insns - transfers.front().insns;
    LogEntry entry{{.moment = span.first}, span.begin, 0, gaps};
    const auto visit_edge = [&](const Transfer& transfer, uint32_t depth, RecordKind kind,
                                ViaKind via) {
      entry.record.moment.time.value = std::max(span.first.time.value, transfer.time.value);
      entry.record.moment.insns = insns_before + transfer.insns;
      entry.record.kind = kind;
      entry.record.via = via;
      entry.depth = span.least_depth + depth;
      const bool goes_on = visit(std::as_const(entry));
      ++entry.place.offset;
      return goes_on;
    };
    return tools.frames.follow(
        transfers,
        [&](const SpanFrames::Frame& frame, uint32_t depth) {
          entry.record.function = frame.function;
          entry.record.call_site = frame.site;
          return visit_edge(*frame.enter, depth, RecordKind::kEnter, frame.via());
        },
        [&](const SpanFrames::Frame&, uint32_t depth, const Transfer& exit, ViaKind via) {
          entry.record.call_site = kNoSite;
          return visit_edge(exit, depth,
                            via == ViaKind::kJump ? RecordKind::kTailExit : RecordKind::kExit, via);
        });
  }

  void make_room(const Moment& moment);
  void end_chunk();

  LogStore* store_;
  std::vector<Chunk> chunks_;
  Chunk open_;
  std::string bytes_;
  size_t used_ = 0;
  std::vector<uint64_t> is_entered_;                // A bit for each function.
  absl::flat_hash_map<int32_t, OpenRange> ranges_;  // By CPU.
  Moment last_;
  uint32_t depth_ = 0;
  uint64_t gaps_ = 0;
};

}  // namespace pt2calls::browser
