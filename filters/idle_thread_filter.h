#pragma once

#include <utility>

#include "filters/filter.h"

namespace pt2calls {

// Delays a thread's kThread record until the thread has another record, so that threads with
// nothing to show are left out.
class IdleThreadFilter final : public Filter {
 public:
  using Filter::Filter;

 private:
  void take(const Record& record) override {
    if (record.kind == RecordKind::kOverhead) return keep(record);
    const bool is_thread = record.kind == RecordKind::kThread;
    const bool is_due = std::exchange(is_held_[record.moment.thread], is_thread ? 1 : 0) != 0;
    if (is_thread) return;
    if (is_due) keep({.moment = record.moment, .kind = RecordKind::kThread});
    keep(record);
  }

  PerId<ThreadId, uint8_t> is_held_;
};

}  // namespace pt2calls
