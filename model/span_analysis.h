#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/skipped_span.h"

namespace pt2calls {

// A span is a sequence of whole calls that one frame made, in which no stack rule is needed. Its
// first transfer is a call, and its last a return. Those between are calls, tail calls and returns
// of plain functions, or do not move between functions at all. It lasts under 2^32 ns. When inlined
// frames are shown, a span may also begin or end with a change of scope.
struct Span {
  // A call from its enter to its return or its tail call. `enter` and `exit` index transfers.
  struct Call {
    uint32_t enter = 0;
    uint32_t depth = 0;  // One more than its caller's. The outermost calls need not have 1.
    uint32_t exit = 0;
  };

  const Transfer* transfers = nullptr;  // The span covers the indexes from `begin` to `end`.
  uint32_t begin = 0;
  uint32_t end = 0;
  std::span<const Call> calls;  // In the order in which they end.
  size_t functions = 0;         // All its functions have ids below this.
  ThreadId thread{};

  [[nodiscard]] std::span<const Transfer> all_transfers() const {
    return {transfers + begin, transfers + end};
  }
};

// Some bytes for each span of a range, or for none of them.
struct SpanNotes {
  std::string bytes;
  std::vector<uint32_t> ends;

  void end_note() { ends.push_back(static_cast<uint32_t>(bytes.size())); }
  [[nodiscard]] std::string_view of(uint32_t span) const {
    if (ends.empty()) return {};
    const uint32_t begin = span == 0 ? 0 : ends[span - 1];
    return std::string_view(bytes).substr(begin, ends[span] - begin);
  }
};

// What an index keeps of a range's spans.
struct RangeSummary {
  LongestCalls longest_calls;
  SpanNotes outlines;
};

// One worker's share of an analysis.
class SpanSummarizer {
 public:
  virtual ~SpanSummarizer() = default;

  // Gets each span at most once, in no set order. What it appends to `notes` becomes the span's
  // SkippedSpan::note.
  virtual void add(const Span& span, std::string& notes) = 0;
  // Follows the last span of each range.
  virtual std::optional<RangeSummary> end_range() { return std::nullopt; }
  // Gets each segment's BlockTrail at most once, if the decoder keeps trails.
  virtual void add_trail(std::span<const uint32_t> /*words*/) {}
  // Hands its results to the analysis. Other workers may be doing the same.
  virtual void finish() {}
};

}  // namespace pt2calls
