#include "recorder/call_watch.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "recorder/perf_command.h"

namespace pt2calls {

CallWatch::CallWatch(const RecordRequest& request, int32_t pid, const Host& host)
    : pid_(pid),
      slower_than_ns_(request.slower_than_ns),
      sites_(find_trigger_sites(pid, request)),
      breakpoints_(pid, host.cpus, buffers_for(request, host).breakpoint_hits),
      free_breakpoints_(breakpoints_for(request) - sites_.entries.size()) {
  for (const Address address : sites_.entries) breakpoints_.add(address);
  for (const Address address : sites_.returns) breakpoints_.add(address);
}

void CallWatch::on_entry(const Hit& hit) {
  if (!sites_.returns.empty() || return_addresses_.contains(hit.top_of_stack)) {
    open_calls_[hit.tid][hit.stack_pointer] = hit.time;
    return;
  }
  ++untimed_calls_;
  if (new_return_addresses_.size() < free_breakpoints_)
    new_return_addresses_.insert(hit.top_of_stack);
}

// A call that began before its return address had a breakpoint may have ended unseen. So a new
// address is used only after all earlier hits have been consumed.
void CallWatch::watch_new_return_addresses(std::optional<Trigger>& first) {
  const std::set<Address> added = std::exchange(new_return_addresses_, {});
  try {
    for (const Address address : added) breakpoints_.add(address);
    free_breakpoints_ -= added.size();
  } catch (const Error&) {
    free_breakpoints_ = 0;
    return;
  }
  take_hits(first);
  return_addresses_.insert(added.begin(), added.end());
  std::erase_if(new_return_addresses_, [&](Address address) { return added.contains(address); });
}

std::optional<PerfTime> CallWatch::on_end(const Hit& hit) {
  std::map<Address, PerfTime>& open = open_calls_[hit.tid];
  // The return has popped its address by the time that the caller goes on.
  const auto call =
      open.extract(hit.stack_pointer - (sites_.returns.empty() ? sizeof(Address) : 0));
  if (open.empty()) open_calls_.erase(hit.tid);
  return call ? std::optional(call.mapped()) : std::nullopt;
}

void CallWatch::forget_calls() {
  const uint64_t unseen_before = unseen_calls();
  take_call();
  open_calls_.clear();
  excused_calls_ += unseen_calls() - unseen_before;
}

void CallWatch::take_hits(std::optional<Trigger>& first) {
  const uint64_t lost_before = breakpoints_.lost_hits();
  const std::vector<Hit> hits = breakpoints_.take_hits();
  // After lost hits, the start of one call could pair with the end of another, so drop the open
  // calls.
  if (slower_than_ns_ && breakpoints_.lost_hits() != lost_before) {
    untimed_calls_ += std::ranges::count(hits, sites_.entries.front(), &Hit::address);
    return open_calls_.clear();
  }
  for (const Hit& hit : hits) {
    if (slower_than_ns_ && hit.address == sites_.entries.front()) {
      on_entry(hit);
      continue;
    }
    const std::optional<PerfTime> start = slower_than_ns_ ? on_end(hit) : hit.time;
    if (start && !first && hit.time - *start >= slower_than_ns_.value_or(0))
      first = {*start, pid_, hit.tid};
  }
}

std::optional<Trigger> CallWatch::take_call() {
  std::optional<Trigger> first;
  take_hits(first);
  if (!new_return_addresses_.empty()) watch_new_return_addresses(first);
  return first;
}

}  // namespace pt2calls
