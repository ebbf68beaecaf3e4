#include "simulator/pace.h"

namespace pt2calls {
namespace {

// The costs of an instruction, in eighths of a tick. Their mean is seven eighths, and stalls add
// the rest.
constexpr std::array<uint8_t, 8> kInstructionCosts{2, 3, 4, 4, 6, 8, 12, 17};
// This many bytes in a row share a cost, so that it does not average out within a loop. The table
// then spans a page, and so the place where a file is loaded changes nothing.
constexpr uint64_t kBytesWithOneCost = 32;

}  // namespace

Pace::Pace(const Encoding& encoding)
    : encoding_(encoding), dice_(~encoding.seed), next_stall_(dice_.around(encoding.stall_every)) {
  for (uint8_t& cost : eighths_by_place_)
    cost = kInstructionCosts[dice_.below(kInstructionCosts.size())];
}

uint64_t Pace::ticks_for(const Step& step) {
  if (encoding_.uneven == 0) return step.insns;
  const uint64_t cost =
      eighths_by_place_[step.start.value / kBytesWithOneCost % eighths_by_place_.size()];
  const uint64_t eighths = spare_eighths_ + (cost * step.insns);
  spare_eighths_ = eighths % 8;
  insns_ += step.insns;
  if (insns_ < next_stall_) return eighths / 8;
  next_stall_ = insns_ + dice_.around(encoding_.stall_every);
  return (eighths / 8) + dice_.around(kLongestStallTicks / 2);
}

}  // namespace pt2calls
