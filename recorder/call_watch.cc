#include "recorder/call_watch.h"

#include "base/error.h"

namespace pt2calls {

CallWatch::CallWatch(const RecordRequest& request, int32_t pid, std::vector<int> cpus)
    : pid_(pid),
      slower_than_ns_(request.slower_than_ns),
      sites_(find_trigger_sites(pid, request.trigger, slower_than_ns_.has_value())),
      breakpoints_(pid, std::move(cpus)) {
  for (const Address address : sites_.entries) breakpoints_.add(address);
  for (const Address address : sites_.returns) breakpoints_.add(address);
}

void CallWatch::on_entry(const Hit& hit) {
  if (sites_.returns.empty() && !return_addresses_.contains(hit.top_of_stack)) {
    try {
      if (has_free_breakpoint_) breakpoints_.add(hit.top_of_stack);
      if (has_free_breakpoint_) return_addresses_.insert(hit.top_of_stack);
      has_free_breakpoint_ = return_addresses_.size() + 1 < kMostBreakpoints;
    } catch (const Error&) {
      has_free_breakpoint_ = false;
    }
    if (!return_addresses_.contains(hit.top_of_stack)) {
      ++untimed_calls_;
      return;
    }
  }
  open_calls_[hit.tid][hit.stack_pointer] = hit.time;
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
  take_call();
  open_calls_.clear();
  excused_calls_ += unseen_calls();
}

std::optional<Trigger> CallWatch::take_call() {
  std::optional<Trigger> first;
  for (const Hit& hit : breakpoints_.take_hits()) {
    std::optional<PerfTime> start = hit.time;
    if (slower_than_ns_ && hit.address == sites_.entries.front()) {
      on_entry(hit);
      continue;
    }
    if (slower_than_ns_) start = on_end(hit);
    if (start && !first && hit.time - *start >= slower_than_ns_.value_or(0))
      first = {*start, pid_, hit.tid};
  }
  return first;
}

}  // namespace pt2calls
