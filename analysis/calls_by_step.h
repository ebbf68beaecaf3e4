#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "analysis/call_list.h"

namespace pt2calls {

// The calls of one function in the steps of CallList's histogram, with the slowest of each step.
class CallsByStep final : public CallTimer {
 public:
  struct Step {
    uint64_t from = 0;
    uint64_t calls = 0;
    std::vector<TimedCall> slowest;  // The slowest first, and of equals the earliest.
  };

  CallsByStep(const TraceContext& context, FunctionId function, size_t most_kept)
      : CallTimer(context,
                  Verdicts<FunctionId>([function](FunctionId id) { return id == function; })),
        most_kept_(most_kept) {}

  void merge(Reducer& share) override {
    const auto& other = dynamic_cast<CallsByStep&>(share);
    lengths_.add(other.lengths_);
    for (const Step& more : other.steps_) {
      Step& step = step_of(more.from);
      step.calls += more.calls;
      for (const TimedCall& call : more.slowest) keep_if_slow(call, step.slowest);
    }
  }

  // The steps from zero up to the last one that has a call.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const Histogram& lengths() const { return lengths_; }

 private:
  static bool is_slower(const TimedCall& a, const TimedCall& b) {
    return std::tuple(b.ns, b.insns, a.start()) < std::tuple(a.ns, a.insns, b.start());
  }

  void take(const TimedCall& call) override {
    constexpr uint64_t kLongest = 1'000'000'000'000'000'000;
    const uint64_t length = std::min(context().has_time ? call.ns : call.insns, kLongest);
    lengths_.add(length);
    Step& step = step_of(length);
    ++step.calls;
    keep_if_slow(call, step.slowest);
  }

  Step& step_of(uint64_t length) {
    for (; next_step_ <= length; next_step_ = CallList::step_after(next_step_))
      steps_.push_back({next_step_});
    return *std::prev(std::ranges::upper_bound(steps_, length, {}, &Step::from));
  }

  void keep_if_slow(const TimedCall& call, std::vector<TimedCall>& slowest) const {
    if (slowest.size() == most_kept_) {
      if (!is_slower(call, slowest.back())) return;
      slowest.pop_back();
    }
    slowest.insert(std::ranges::upper_bound(slowest, call, is_slower), call);
  }

  size_t most_kept_;
  std::vector<Step> steps_;
  uint64_t next_step_ = 0;
  Histogram lengths_;
};

}  // namespace pt2calls
