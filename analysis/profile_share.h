#pragma once

#include <vector>

#include "analysis/profile.h"

namespace pt2calls {

// A worker's share of a profile. The calls in spans are whole, and never leave the CPU,
// so they take far less work than the others.
class ProfileShare final : public Reducer {
 public:
  ProfileShare(const TraceContext& context, const Focus& focus, bool needs_durations)
      : rows_of_(context, focus), needs_durations_(needs_durations) {}

  void open(Call& call, const Call* parent) override;
  void drop(const Call& borrowed) override;
  void add(const Call& call, const Call* parent) override;

  void add_to(Totals& totals);

 private:
  struct alignas(128) Row {
    uint32_t open_calls = 0;
    bool has_run = false;
    bool has_guess = false;
    uint64_t calls = 0;
    uint64_t tail_exits = 0;
    uint64_t total_ns = 0;
    uint64_t total_insns = 0;
    uint64_t self_ns = 0;
    uint64_t self_insns = 0;
    Histogram durations;
  };

  void end_outermost_call(const Call& call, const Call* parent);

  RowChooser rows_of_;
  bool needs_durations_;
  PerId<FunctionId, Row> rows_;
  Balance balance_;
};

inline void ProfileShare::open(Call& call, const Call* /*parent*/) {
  call.tag = rows_of_(call);
  if (call.tag != RowChooser::kNoRow) ++rows_[FunctionId{call.tag}].open_calls;
}

inline void ProfileShare::add(const Call& call, const Call* parent) {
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

inline void ProfileShare::end_outermost_call(const Call& call, const Call* parent) {
  balance_.note_presence(call);
  // Where the parent is counted, all of this span is taken for its own code.
  if (parent == nullptr || parent->tag == RowChooser::kNoRow) return;
  Row& row = rows_.values()[parent->tag];
  row.self_ns -= call.cost.ns;
  row.self_insns -= call.cost.insns;
}

}  // namespace pt2calls
