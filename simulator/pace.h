#pragma once

#include <array>
#include <cstdint>

#include "simulator/encoding.h"
#include "simulator/run.h"

namespace pt2calls {

// How long instructions take: a tick on average, but never evenly, because a decoder assumes even
// times between two timing packets and tests must be able to see what that costs.
class Pace {
 public:
  static constexpr uint64_t kLongestStallTicks = 1000;

  explicit Pace(const Encoding& encoding);

  uint64_t ticks_for(const Step& step);

 private:
  const Encoding& encoding_;
  Dice dice_;  // Its own, so that the pace changes none of the machine's other choices.
  std::array<uint8_t, 128> eighths_by_place_{};
  uint64_t spare_eighths_ = 0;
  uint64_t insns_ = 0;
  uint64_t next_stall_;
};

}  // namespace pt2calls
