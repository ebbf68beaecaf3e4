#pragma once

#include <vector>

#include "analysis/span_totals.h"
#include "filters/span_frames.h"

namespace pt2calls {

// What the outermost calls of each function in a span cost with their tail callees.
class NestedSpanCosts {
 public:
  explicit NestedSpanCosts(const CodeTables& code) : frames_(code, true) {}

  [[nodiscard]] bool is_stub(FunctionId function) const { return frames_.is_stub(function); }

  void add(const Span& span) {
    if (rows_.size() < span.functions) rows_.resize(span.functions);
    Row* const rows = rows_.data();
    frames_.follow(
        span.all_transfers(),
        [rows](const SpanFrames::Frame& frame, uint32_t) {
          ++rows[index_of(frame.function)].open_calls;
          return true;
        },
        [rows](const SpanFrames::Frame& frame, uint32_t, const Transfer& exit, ViaKind) {
          Row& row = rows[index_of(frame.function)];
          row.cost += SpanCost::between(*frame.enter, exit).only_if(--row.open_calls == 0);
          return true;
        });
  }

  // Each function of a span has to be taken before the next is added.
  SpanCost take(FunctionId function) { return std::exchange(rows_[index_of(function)].cost, {}); }

 private:
  struct Row {
    SpanCost cost;
    uint32_t open_calls = 0;
  };

  SpanFrames frames_;
  std::vector<Row> rows_;  // By function.
};

}  // namespace pt2calls
