#pragma once

#include <array>
#include <cstdint>

#include "simulator/encoding.h"
#include "simulator/run.h"

namespace pt2calls {

// Decides how long instructions take: a tick on average, but unevenly. A decoder assumes an even
// pace between two timing packets, and tests must be able to measure the error of that.
class Pace {
 public:
  static constexpr uint64_t kLongestStallTicks = 1000;

  explicit Pace(const Encoding& encoding);

  uint64_t ticks_for(const Step& step);

 private:
  const Encoding& encoding_;
  Dice dice_;  // Separate, so that the pace does not affect the machine's other random choices.
  std::array<uint8_t, 128> eighths_by_place_{};
  uint64_t spare_eighths_ = 0;
  uint64_t insns_ = 0;
  uint64_t next_stall_;
};

}  // namespace pt2calls
