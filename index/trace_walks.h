#pragma once

#include <functional>
#include <optional>

#include "calltree/join.h"
#include "index/range_workers.h"

namespace pt2calls {

// Runs any number of passes over a recording's ranges.
class TraceWalks {
 public:
  // A walk stops before the first step after `until`.
  TraceWalks(DecodeContext& decoding, WalkOptions options, PerfTime until = PerfTime::max())
      : decoding_(decoding),
        seeks_(options.start.from != PerfTime{}),
        indexed_(options.indexed),
        workers_(decoding, std::move(options)),
        until_(until) {}

  // For sinks to which the order between threads does not matter.
  void take_spans_whole() { takes_spans_whole_ = true; }

  // Builds the stacks.
  JoinResult join(ReplayChoice replay, EnteredFunctions& entered, const JoinOutput& output);
  // Only puts the steps in time order, each of one thread, so that none is kInterleaved. It stops
  // early if `take` returns false.
  void merge(ReplayChoice replay, const std::function<bool(const MergeStep&)>& take);
  [[nodiscard]] RangeWorkers& workers() { return workers_; }
  // Nothing, unless a join has needed them.
  [[nodiscard]] const std::optional<LaterFacts>& later_facts() const { return later_facts_; }

 private:
  [[nodiscard]] MergeSetting merge_setting() const;

  DecodeContext& decoding_;
  bool seeks_;
  const ResidueStore* indexed_;
  RangeWorkers workers_;
  PerfTime until_;
  bool takes_spans_whole_ = false;
  std::optional<LaterFacts> later_facts_;
};

}  // namespace pt2calls
