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

}  // namespace pt2calls
