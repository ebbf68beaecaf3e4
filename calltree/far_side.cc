// A fit across a gap is scored by how surprising it is, in bits.
//
//   before     main > eval > call > eval > add
//   after             eval > print               and this eval goes on for a long time
//
// If the inner eval had only just begun, it has probably returned, because most calls are short. If
// it had been running for long, it is unlikely to have ended within a short gap. So a call's
// remaining length is taken to be like its age. Only a frame's own instructions make it older: a
// wrapper returns right after its callee, however long that took.
//
// The calls that a fit hides in the gap add their own surprise, which CallHabits estimates.

#include "calltree/far_side.h"

#include <absl/container/flat_hash_map.h>

#include <cmath>

namespace pt2calls {
namespace {

constexpr double kInsnsOfShortCall = 50;
// The bits for each doubling of a frame's age: as it lasts, and when it ends. Most are charged
// early, or a theory could avoid them by burying old frames under new ones for good.
constexpr double kBitsForLasting = 1.25;
constexpr double kBitsForEnding = 0.25;
// In a recursion every sample has the same call, but a gap has room for only so many.
constexpr double kBitsForRecursiveCall = 0.5;
constexpr uint32_t kMostFramesWithoutRecursion = 3;
constexpr double kBitsForUnseenReturn = 0.5;
constexpr double kInsnsOfLongGap = 10'000;  // A longer gap has room for any number of returns.
constexpr double kShareOfGapInOneFrame = 0.25;
// What is assumed of a frame that neither returns nor meets another gap.
constexpr double kInsnsOfLastFrame = 1e7;

}  // namespace

double grow_older(SupposedFrame& frame, double insns) {
  const double before = std::max(frame.own_insns, kInsnsOfShortCall);
  frame.own_insns = std::max(before + insns, kInsnsOfShortCall);
  return kBitsForLasting * std::log2(frame.own_insns / before);
}

FarSide::FarSide(const UnknownStackStart& start, ThreadProgress gap_begin, const CodeTables& code,
                 const CallHabits& habits)
    : habits_(habits), gap_(1 + insns_between(gap_begin, start.begins_at)) {
  absl::flat_hash_map<FunctionId, uint32_t> counts;
  ThreadProgress arrival = start.begins_at;
  const auto add = [&](const RevealedCaller& caller) {
    seen_.push_back({code.sites[caller.site].function, caller,
                     caller.open_until == kEndOfThread
                         ? kInsnsOfLastFrame
                         : insns_between(arrival, caller.open_until)});
    ++counts[seen_.back().function];
    arrival = caller.open_until;
  };
  add({.site = start.site, .open_until = start.open_until});
  std::ranges::for_each(start.callers, add);

  double bits_for_calls = 0;
  double bits_for_lengths = 0;
  for (size_t index = 0; index < seen_.size(); ++index) {
    SeenFrame& seen = seen_[index];
    seen.is_recursive = counts[seen.function] > kMostFramesWithoutRecursion;
    if (index > 0) bits_for_calls += bits_for_call(seen, seen_[index - 1].function);
    seen.bits_for_inner_calls = bits_for_calls;
    seen.bits_if_inner_frames_are_new = bits_for_calls + bits_for_lengths;
    SupposedFrame frame = new_frame(seen);
    bits_for_lengths += grow_older(frame, seen.insns);
    bits_for_lengths += bits_for_seen_end(frame, seen);
  }
}

// A frame that begins in the gap has spent some of it, unless a whole recursion has to fit there.
SupposedFrame FarSide::new_frame(const SeenFrame& seen) const {
  return {.function = seen.function,
          .own_insns = kInsnsOfShortCall + (seen.is_recursive ? 0 : gap_ * kShareOfGapInOneFrame)};
}

double FarSide::bits_for_call(const SeenFrame& caller, FunctionId callee) const {
  return habits_.bits_for_call(caller.function, callee) +
         (caller.is_recursive ? kBitsForRecursiveCall : 0);
}

double FarSide::outlast_gap(SupposedFrame& frame) const {
  return grow_older(frame, gap_ * kShareOfGapInOneFrame);
}

double FarSide::bits_for_unseen_end(const SupposedFrame& frame) const {
  return (kBitsForEnding * std::log2(1 + (frame.own_insns / gap_))) +
         (kBitsForUnseenReturn * std::min(1.0, kInsnsOfLongGap / gap_));
}

// The longer a fit makes a frame's life, the more surprising it is that it ends just here.
double FarSide::bits_for_seen_end(const SupposedFrame& frame, const SeenFrame& seen) {
  return kBitsForEnding * std::log2(frame.own_insns / (seen.insns + kInsnsOfShortCall));
}

}  // namespace pt2calls
