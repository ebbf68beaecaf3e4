#include "analysis/outliers.h"

#include <algorithm>
#include <tuple>

namespace pt2calls {

Outliers::Outliers(const TraceContext& context)
    : CallTimer(context, Verdicts<FunctionId>([&context](FunctionId id) {
                  const Role role = context.code.functions[id].role;
                  return role != Role::kPltStub && role != Role::kThunk;
                })) {}

void Outliers::take(const TimedCall& call) {
  Tally& tally = functions_[call.enter.function];
  ++tally.outlier.calls;
  if (!call.is_trigger && (call.is_start_up || !call.has_ended)) return;
  const uint64_t length =
      context().has_time ? call.ns - (call.is_trigger ? 0 : call.idle_ns) : call.insns;
  tally.lengths.add(length);
  const auto rank_of = [](uint64_t its_length, const TimedCall& one) {
    const Moment& start = one.enter.moment;
    return std::tuple(!one.is_trigger, ~its_length, start.time, start.thread, start.insns);
  };
  if (rank_of(length, call) >= rank_of(tally.outlier.slowest_length, tally.outlier.slowest)) return;
  tally.outlier.slowest = call;
  tally.outlier.slowest_length = length;
}

std::vector<Outlier> Outliers::ranked() const {
  std::vector<Outlier> outliers;
  for (const Tally& tally : functions_.values()) {
    Outlier outlier = tally.outlier;
    outlier.median_length = tally.lengths.percentile(50).value_or(0);
    if (outlier.slowest.is_trigger || outlier.slowest_length > 2 * outlier.median_length)
      outliers.push_back(outlier);
  }
  // Rank by both the excess over the median and its ratio. By the excess alone, a slow call's
  // callers would rank as high as it does. By the ratio alone, any tiny function that an interrupt
  // has hit would come first.
  std::ranges::sort(outliers, {}, [&](const Outlier& outlier) {
    const auto excess = static_cast<double>(outlier.slowest_length - outlier.median_length);
    return std::tuple(
        !outlier.slowest.is_trigger,
        -excess * excess / static_cast<double>(std::max<uint64_t>(outlier.slowest_length, 1)),
        context().order_of(outlier.slowest.enter.function));
  });
  return outliers;
}

}  // namespace pt2calls
