#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/call_timer.h"
#include "analysis/histogram.h"

namespace pt2calls {

// How long the calls of some functions took, and which were the slowest. With no clock, lengths
// are in instructions.
class CallList final : public CallTimer {
 public:
  CallList(const TraceContext& context, const std::vector<std::string>& functions, size_t most_kept)
      : CallTimer(context, functions_matching(functions, context.code)), most_kept_(most_kept) {}

  void finish() override;
  [[nodiscard]] bool needs_order_between_threads() const override { return false; }

  // Those that a trigger caught come first. Then come the slowest, and of equals the earliest.
  [[nodiscard]] const std::vector<TimedCall>& slowest() const { return slowest_; }
  [[nodiscard]] const Histogram& lengths() const { return lengths_; }
  // The number of calls in each step of the histogram, keyed by the step's lower bound. The steps
  // begin at 0, 1, 2, 5, 10, 20 and so on.
  [[nodiscard]] const std::map<uint64_t, uint64_t>& counts_by_step() const {
    return counts_by_step_;
  }
  [[nodiscard]] const std::set<FunctionId>& functions() const { return functions_; }
  [[nodiscard]] bool has_guess() const { return has_guess_; }
  static uint64_t step_after(uint64_t step);

 private:
  void take(const TimedCall& call) override;
  [[nodiscard]] bool is_slower(const TimedCall& a, const TimedCall& b) const;

  size_t most_kept_;
  std::vector<TimedCall> slowest_;  // A heap, until the end.
  Histogram lengths_;
  std::map<uint64_t, uint64_t> counts_by_step_;
  std::set<FunctionId> functions_;
  bool has_guess_ = false;
};

}  // namespace pt2calls
