#include "filters/period_filter.h"

#include <utility>

namespace pt2calls {

void PeriodFilter::take(const Record& record) {
  if (!origin_) origin_ = record.moment.time;
  const PerfTime from = *origin_ + period_.from;
  const PerfTime until = period_.to ? *origin_ + *period_.to : PerfTime::max();
  ThreadState& thread = threads_[record.moment.thread];
  if (record.moment.time < from) return note_earlier(record, thread);
  if (!std::exchange(has_begun_, true)) open_period(from);
  if (record.moment.time > until) return note_later(record, until, thread);
  thread.last = record.moment;
  keep(record);
}

void PeriodFilter::note_earlier(const Record& record, ThreadState& thread) {
  if (!std::exchange(thread.is_listed, true)) earlier_threads_.push_back(record.moment.thread);
  thread.last = record.moment;
  if (record.kind == RecordKind::kEnter) thread.open.push_back(record);
  if (record.is_exit()) thread.open.pop_back();
}

void PeriodFilter::open_period(PerfTime from) {
  for (const ThreadId id : earlier_threads_) {
    ThreadState& thread = threads_[id];
    thread.last.time = from;
    keep({.moment = thread.last, .kind = RecordKind::kThread});
    for (const Record& enter : std::exchange(thread.open, {})) keep(reopened(enter, thread.last));
  }
}

void PeriodFilter::note_later(const Record& record, PerfTime until, ThreadState& thread) {
  if (record.kind == RecordKind::kEnter) ++thread.entered_later;
  if (!record.is_exit()) return;
  if (thread.entered_later > 0) {
    --thread.entered_later;
    return;
  }
  thread.last.time = until;
  keep(cut_short(record, thread.last));
}

}  // namespace pt2calls
