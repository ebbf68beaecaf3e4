#pragma once

#include "analysis/call.h"
#include "analysis/open_call_counts.h"

namespace pt2calls {

// Tells a reducer which calls lie in no other with the same id, so that a recursion counts once.
template <typename Id>
class OutermostCalls {
 public:
  // A share follows one stack at a time, whichever thread that belongs to.
  explicit OutermostCalls(bool is_of_share = false) : is_of_share_(is_of_share) {}

  void open(const Call& call, Id id) { counts_of(call).open(id, allowance_); }
  // Returns whether the call was an outermost one.
  bool close(const Call& call, Id id) {
    OpenCallCounts<Id>& counts = counts_of(call);
    const bool is_outermost = counts.close(id);
    if (call.depth == 0 && call.exit_via == ViaKind::kEnd && !is_of_share_) [[unlikely]]
      forget(counts);
    return is_outermost;
  }
  [[nodiscard]] bool is_open(ThreadId thread, Id id) { return threads_[thread].is_open(id); }

 private:
  [[gnu::noinline]] void forget(OpenCallCounts<Id>& counts) {
    std::exchange(counts, {}).give_back(allowance_);
  }
  OpenCallCounts<Id>& counts_of(const Call& call) {
    return threads_[is_of_share_ ? ThreadId{} : call.thread()];
  }

  bool is_of_share_;
  PerId<ThreadId, OpenCallCounts<Id>> threads_;
  typename OpenCallCounts<Id>::Allowance allowance_;
};

}  // namespace pt2calls
