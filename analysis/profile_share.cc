#include "analysis/profile_share.h"

namespace pt2calls {

void ProfileShare::open(Call& call, const Call* /*parent*/) {
  call.tag = rows_of_(call);
  if (call.tag != RowChooser::kNoRow) ++rows_[FunctionId{call.tag}].open_calls;
}

void ProfileShare::drop(const Call& borrowed) {
  if (borrowed.tag != RowChooser::kNoRow) --rows_[FunctionId{borrowed.tag}].open_calls;
}

void ProfileShare::add(const Call& call, const Call* parent) {
  balance_.add(call);
  if (call.tag != RowChooser::kNoRow) {
    Row& row = rows_.values()[call.tag];
    const uint64_t if_outermost = -uint64_t{--row.open_calls == 0};
    row.has_run = true;
    row.has_guess |= call.is_guess;
    row.calls += call.counts() ? 1 : 0;
    row.tail_exits += call.exit_via == ViaKind::kJump ? 1 : 0;
    row.total_ns += call.cost.ns & if_outermost;
    row.total_insns += call.cost.insns & if_outermost;
    row.self_ns += call.cost.ns - call.of_callees.ns;
    row.self_insns += call.cost.insns - call.of_callees.insns;
    if (needs_durations_) row.durations.add(call.cost.ns);
  }
  if (parent == nullptr || parent->is_borrowed) end_outermost_call(call, parent);
}

void ProfileShare::end_outermost_call(const Call& call, const Call* parent) {
  balance_.note_presence(call);
  // Where the parent is counted, all of this span is taken for its own code.
  if (parent == nullptr || parent->tag == RowChooser::kNoRow) return;
  Row& row = rows_.values()[parent->tag];
  row.self_ns -= call.cost.ns;
  row.self_insns -= call.cost.insns;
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
