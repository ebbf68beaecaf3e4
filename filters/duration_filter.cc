#include "filters/duration_filter.h"

namespace pt2calls {

void DurationFilter::take(const Record& record) {
  const PerfTime now = record.moment.time;
  std::vector<OpenFrame>& open = threads_[record.moment.thread];
  if (record.is_exit()) {
    const OpenFrame frame = open.back();
    open.pop_back();
    if (now - frame.start < shortest_ns_) return discard(frame.enter);
  }
  if (spare_.empty()) spare_.emplace_back();
  held_.splice(held_.end(), spare_, spare_.begin());
  held_.back() = record;
  if (record.kind == RecordKind::kEnter) open.push_back({now, std::prev(held_.end())});
  release(now);
}

void DurationFilter::release(PerfTime now) {
  while (!held_.empty()) {
    const Record& first = held_.front();
    if (first.kind == RecordKind::kEnter && now - first.moment.time < shortest_ns_) return;
    keep(first);
    discard(held_.begin());
  }
}

}  // namespace pt2calls
