#include "filters/trampoline_filter.h"

#include <utility>

namespace pt2calls {

void TrampolineFilter::take(const Record& record) {
  const bool enters_trampoline = record.kind == RecordKind::kEnter &&
                                 code_.functions[record.function].role == Role::kTrampoline;
  std::optional<Record> left = std::exchange(tail_exit_, std::nullopt);
  if (left) {
    // A patched exit sled jumps to its trampoline, which returns in the function's stead.
    if (enters_trampoline) {
      left->kind = RecordKind::kExit;
      left->via = ViaKind::kReturn;
    }
    keep(*left);
  }
  std::vector<bool>& frames = is_dropped_[record.moment.thread];
  bool is_dropped = goes_with_dropped_frame(record, frames);
  if (record.kind == RecordKind::kEnter) {
    const bool is_programs_own = record.via == ViaKind::kSignal || left.has_value();
    is_dropped = enters_trampoline || (!frames.empty() && frames.back() && !is_programs_own);
    frames.push_back(is_dropped);
  } else if (record.is_exit()) {
    is_dropped = frames.back();
    frames.pop_back();
  }
  if (is_dropped) return;
  if (record.kind == RecordKind::kTailExit) {
    tail_exit_ = record;
  } else {
    keep(record);
  }
}

}  // namespace pt2calls
