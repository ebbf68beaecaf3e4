#include "filters/root_filter.h"

#include <utility>

namespace pt2calls {

void RootFilter::take(const Record& record) {
  if (record.kind == RecordKind::kThread) return keep(record);
  ThreadState& thread = threads_[record.moment.thread];
  const uint64_t now = context_.reading_at(record.moment);
  if (thread.depth == 0) {
    if (record.kind != RecordKind::kEnter) return;
    const std::optional<uint64_t> left_at = std::exchange(thread.left_at, std::nullopt);
    if (!left_at || record.via != ViaKind::kJump) {
      if (left_at) end_call(thread, *left_at);
      if (!is_root_[record.function]) return;
      CallName name{record.moment.thread, record.moment.time, record.moment.insns};
      if (thread.name && thread.name->time == name.time && thread.name->insns == name.insns)
        name.twins_before = thread.name->twins_before + 1;
      thread = {.name = name, .number = calls_++, .start = now};
      thread.is_kept = !choice_.names || choice_.names->contains(name);
    }
  }
  if (thread.is_kept) keep(record);
  if (record.kind == RecordKind::kEnter) ++thread.depth;
  if (!record.is_exit() || --thread.depth > 0) return;
  if (record.kind == RecordKind::kTailExit) {
    thread.left_at = now;
  } else {
    end_call(thread, now);
  }
}

void RootFilter::end() {
  for (ThreadState& thread : threads_.values()) {
    if (thread.left_at) end_call(thread, *thread.left_at);
  }
}

void RootFilter::end_call(ThreadState& thread, uint64_t reading) const {
  if (choice_.on_call && thread.name)
    choice_.on_call({*thread.name, thread.number, reading - thread.start});
}

}  // namespace pt2calls
