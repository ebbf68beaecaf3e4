#include "calltree/period_filter.h"

#include <utility>

namespace pt2calls {

void PeriodFilter::consume(std::span<const Record> records) {
  kept_.clear();
  for (const Record& record : records) {
    ThreadState& thread = threads_[record.moment.thread];
    if (record.moment.time < from_) {
      note_earlier(record, thread);
      continue;
    }
    if (!std::exchange(has_begun_, true)) open_period();
    if (record.moment.time > until_) {
      note_later(record, thread);
      continue;
    }
    if (record.kind != RecordKind::kThread) announce(thread, record.moment);
    thread.is_announced = true;
    thread.last = record.moment;
    kept_.push_back(record);
  }
  next_.consume(kept_);
}

void PeriodFilter::note_earlier(const Record& record, ThreadState& thread) {
  if (!std::exchange(thread.is_listed, true)) earlier_threads_.push_back(record.moment.thread);
  thread.last = record.moment;
  if (record.kind == RecordKind::kEnter) thread.open.push_back(record);
  if (record.is_exit()) thread.open.pop_back();
}

void PeriodFilter::announce(ThreadState& thread, const Moment& moment) {
  if (!std::exchange(thread.is_announced, true))
    kept_.push_back({.moment = moment, .kind = RecordKind::kThread});
}

void PeriodFilter::open_period() {
  for (const ThreadId id : earlier_threads_) {
    ThreadState& thread = threads_[id];
    thread.last.time = from_;
    for (Record enter : std::exchange(thread.open, {})) {
      announce(thread, thread.last);
      enter.moment = thread.last;
      enter.via = Via::kInferred;
      kept_.push_back(enter);
    }
  }
}

void PeriodFilter::note_later(Record record, ThreadState& thread) {
  if (record.kind == RecordKind::kEnter) ++thread.entered_later;
  if (!record.is_exit()) return;
  if (thread.entered_later > 0) {
    --thread.entered_later;
    return;
  }
  record.moment = thread.last;
  record.moment.time = until_;
  record.kind = RecordKind::kExit;
  record.via = Via::kEnd;
  kept_.push_back(record);
}

}  // namespace pt2calls
