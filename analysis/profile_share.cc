#include "analysis/profile_share.h"

namespace pt2calls {

void ProfileShare::drop(const Call& borrowed) {
  if (borrowed.tag != RowChooser::kNoRow) --rows_[FunctionId{borrowed.tag}].open_calls;
}

void ProfileShare::add_to(Totals& totals) {
  totals.balance.merge(balance_);
  for (uint32_t id = 0; const Row& row : rows_.values()) {
    FunctionTotals& sums = totals.functions[FunctionId{id}];
    sums.function = FunctionId{id++};
    sums.has_run |= row.has_run;
    sums.has_guess |= row.has_guess;
    sums.calls += row.calls;
    sums.tail_exits += row.tail_exits;
    sums.total += {row.total_ns, row.total_insns};
    sums.self += {row.self_ns, row.self_insns};
    sums.durations.add(row.durations);
  }
}

}  // namespace pt2calls
