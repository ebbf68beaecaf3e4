#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "model/record.h"

namespace pt2calls {

// A span is a sequence of whole calls that one frame made, in which no stack rule is needed. Its
// first transfer is a call, and its last a return. Those between are calls, tail calls and returns
// of plain functions, or do not move between functions at all. It lasts under 2^32 ns. When inlined
// frames are shown, a span may also begin or end with a change of scope, but no SpanAnalysis is
// used then.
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

  [[nodiscard]] std::span<const Transfer> all_transfers() const {
    return {transfers + begin, transfers + end};
  }
};

struct SpanId {
  RangeId range{};
  uint32_t number = 0;  // Within the range, from 0.
};

// One worker's share of an analysis.
class SpanSummarizer {
 public:
  virtual ~SpanSummarizer() = default;

  // Gets each span at most once, in no set order. It may append bytes to `notes`, for the join.
  virtual void add(SpanId id, const Span& span, std::string& notes) = 0;
  // Gets each segment's BlockTrail at most once, if the decoder keeps trails.
  virtual void add_trail(std::span<const uint32_t> /*words*/) {}
  // Hands its results to the analysis. Other workers may be doing the same.
  virtual void finish() {}
};

// An analysis that needs records only for the calls that lie in no span.
class SpanAnalysis {
 public:
  virtual ~SpanAnalysis() = default;

  // Whether a span can be added up only when its stack is known. The workers then start after
  // take_span() has seen all spans, which costs a second pass over the trace.
  [[nodiscard]] virtual bool needs_stacks() const { return false; }
  // Whether the analysis nests a tail callee under the function that jumped to it. If so, the
  // records that it gets must be nested in the same way.
  [[nodiscard]] virtual bool nests_tail_calls() const { return false; }
  // Makes the summarizer for one worker. `workers` is the number of workers in all.
  virtual std::unique_ptr<SpanSummarizer> make_summarizer(unsigned workers) = 0;
  // Is called in place of the span's records, in time order with the other records.
  virtual void take_span(SpanId id, const Moment& end, std::string_view note) = 0;
};

}  // namespace pt2calls
