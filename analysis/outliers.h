#pragma once

#include <vector>

#include "analysis/call_timer.h"
#include "analysis/histogram.h"

namespace pt2calls {

// A function whose slowest call stands out. Lengths leave idle time out; with no clock they are in
// instructions.
struct Outlier {
  TimedCall slowest;
  uint64_t slowest_length = 0;
  uint64_t median_length = 0;
  uint64_t calls = 0;
};

class Outliers final : public CallTimer {
 public:
  explicit Outliers(const TraceContext& context);

  [[nodiscard]] bool needs_order_between_threads() const override { return false; }

  // Those that stand out furthest come first.
  [[nodiscard]] std::vector<Outlier> ranked() const;

 private:
  struct Tally {
    Outlier outlier;
    Histogram lengths;
  };

  void take(const TimedCall& call) override;

  PerId<FunctionId, Tally> functions_;
};

}  // namespace pt2calls
