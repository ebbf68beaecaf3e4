#include "calltree/call_habits.h"

#include <algorithm>
#include <cmath>

namespace pt2calls {
namespace {

constexpr double kInsnsOfYoungCall = 2000;
constexpr size_t kLongestChain = 5;
constexpr double kBitsForUnsampledCall = 7;
constexpr double kBitsForUnknownFrame = 3;
constexpr double kSamplesLikeTheCode = 1;  // How much the code's estimate weighs.

}  // namespace

void CallHabits::learn(std::span<const SampledFrame> frames) {
  if (!frames.empty()) callers_[frames.front().function] += 1;
  for (size_t caller = 1; caller < frames.size(); ++caller) {
    // Long calls are sampled more often than short ones, and this makes up for that.
    const double weight = kInsnsOfYoungCall / std::max(kInsnsOfYoungCall, frames[caller - 1].insns);
    const FunctionId function = frames[caller].function;
    callers_[function] += weight;
    pairs_[{function, frames[caller - 1].function}].direct += weight;
    for (size_t callee = caller - std::min(caller, kLongestChain); callee < caller; ++callee)
      pairs_[{function, frames[callee].function}].chained += weight;
  }
}

CallHabits::Weights CallHabits::weights_of(FunctionId caller, FunctionId callee) const {
  const auto found = pairs_.find(std::pair(caller, callee));
  return found == pairs_.end() ? Weights{} : found->second;
}

double CallHabits::bits_for(FunctionId caller, double weight, double bits_by_code) const {
  const auto found = callers_.find(caller);
  const double all = (found == callers_.end() ? 0 : found->second) + kSamplesLikeTheCode;
  return std::max(0.0,
                  std::log2(all / (weight + (kSamplesLikeTheCode * std::exp2(-bits_by_code)))));
}

double CallHabits::bits_for_call(FunctionId caller, FunctionId callee) const {
  return bits_for(caller, weights_of(caller, callee).direct, kBitsForUnsampledCall);
}

std::optional<double> CallHabits::bits_for_chain(FunctionId caller, FunctionId callee) const {
  const std::optional<uint32_t> between = facts_.frames_between(caller, callee, Ways::kCallbacks);
  if (!between) return std::nullopt;
  return bits_for(caller, weights_of(caller, callee).chained,
                  kBitsForUnsampledCall + (*between * kBitsForUnknownFrame));
}

}  // namespace pt2calls
