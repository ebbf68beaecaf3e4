#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "model/record.h"

namespace pt2calls {

// A span is a row of whole calls that one frame made, in which no stack rule is needed. Its
// transfers are calls, tail calls and returns of plain functions; the first is a call, and the last
// a return. Each leaves the function that the one before it led to. It lasts under 2^32 ns.
struct SpanId {
  RangeId range{};
  uint32_t number = 0;  // Within the range, from 0.
};

// One worker's share of an analysis.
class SpanSummarizer {
 public:
  virtual ~SpanSummarizer() = default;

  // Gets each span at most once, in no set order. It may append bytes to `notes`, for the join.
  virtual void add(SpanId id, std::span<const Transfer> span, std::string& notes) = 0;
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
  // For one of this many workers.
  virtual std::unique_ptr<SpanSummarizer> make_summarizer(unsigned workers) = 0;
  // Comes in time order among the records, in place of those of the span.
  virtual void take_span(SpanId id, const Moment& end, std::string_view note) = 0;
};

}  // namespace pt2calls
