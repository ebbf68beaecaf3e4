#pragma once

#include <utility>
#include <vector>

#include "filters/filter.h"
#include "model/record.h"
#include "model/table.h"

namespace pt2calls {

// Gives the target of a PLT hop the call site of its stub, so that it has a line in its caller.
class HopSites final : public Filter {
 public:
  HopSites(const CodeTables& code, RecordSink& next)
      : Filter(next), code_(code), last_calls_needed_(next.last_calls_needed()) {}

  [[nodiscard]] bool needs_order_between_threads() const override { return false; }
  [[nodiscard]] size_t last_calls_needed() const override { return last_calls_needed_; }

 private:
  struct ThreadState {
    std::vector<SiteId> open;  // The call site of each frame that is a hop.
    SiteId left = kNoSite;     // The call site of the hop that has just jumped.
  };

  void take(const Record& record) override {
    ThreadState& thread = threads_[record.moment.thread];
    Record& kept = keep_new() = record;
    const SiteId left = std::exchange(thread.left, kNoSite);
    if (record.kind == RecordKind::kEnter) {
      if (record.via == ViaKind::kJump && left != kNoSite) kept.call_site = left;
      thread.open.push_back(enters_plt_hop(record, code_) ? kept.call_site : kNoSite);
    } else if (record.is_exit()) {
      if (record.kind == RecordKind::kTailExit) thread.left = thread.open.back();
      thread.open.pop_back();
    }
  }

  const CodeTables& code_;
  size_t last_calls_needed_;
  PerId<ThreadId, ThreadState> threads_;
};

}  // namespace pt2calls
