#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "recorder/breakpoints.h"
#include "recorder/host.h"
#include "recorder/request.h"
#include "recorder/trigger_sites.h"
#include "sideband/triggers.h"

namespace pt2calls {

// Waits for calls of a trigger's function, or for slow ones.
//
// A call is timed from a breakpoint at the function's entry to one at its end, matched by the stack
// pointer. If the function's return instructions cannot be watched, the breakpoints go on its
// return addresses, which the hits at the entry reveal.
class CallWatch {
 public:
  CallWatch(const RecordRequest& request, int32_t pid, const Host& host);

  [[nodiscard]] std::vector<int> descriptors() const { return breakpoints_.descriptors(); }
  // Returns the first new call that fits the request, if any.
  std::optional<Trigger> take_call();
  // Drops the calls that have begun so far, because the trace lacks their start.
  void forget_calls();
  // The calls that were missed, because no breakpoint was free for their end or the buffer of hits
  // overflowed.
  [[nodiscard]] uint64_t unseen_calls() const {
    // A timed call makes two hits.
    const uint64_t lost = breakpoints_.lost_hits();
    return untimed_calls_ + (slower_than_ns_ ? (lost + 1) / 2 : lost) - excused_calls_;
  }

 private:
  void take_hits(std::optional<Trigger>& first);
  void watch_new_return_addresses(std::optional<Trigger>& first);
  void on_entry(const Hit& hit);
  // The start of the call that ends here, if it was seen.
  std::optional<PerfTime> on_end(const Hit& hit);

  int32_t pid_;
  std::optional<uint64_t> slower_than_ns_;
  TriggerSites sites_;
  Breakpoints breakpoints_;
  size_t free_breakpoints_;
  std::set<Address> return_addresses_;
  std::set<Address> new_return_addresses_;                     // They have no breakpoint yet.
  std::map<int32_t, std::map<Address, PerfTime>> open_calls_;  // By thread and by stack pointer.
  uint64_t untimed_calls_ = 0;
  uint64_t excused_calls_ = 0;
};

}  // namespace pt2calls
