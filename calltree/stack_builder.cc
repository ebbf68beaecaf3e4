#include "calltree/stack_builder.h"

#include <utility>

namespace pt2calls {

StackBuilder StackBuilder::silent_copy() const {
  StackBuilder copy = *this;
  copy.output_ = nullptr;
  return copy;
}

void StackBuilder::enter(const Frame& frame, ViaKind via, SiteId from) {
  const StackNumber number = frame.stack == kNoStack ? stack_number() : frame.stack;
  if (frames().empty()) thread().stack_number = number;
  frames().push_back(frame);
  frames().back().stack = number;
  if (via != ViaKind::kJump) frames().back().opened_at = progress();
  if (via == ViaKind::kInferred) frames().back().is_inferred = thread().has_inferred_frames = true;
  if (thread().has_missed_code) [[unlikely]] {
    thread().last_enters[frame.function] = frame.since;
    frames().back().may_be_later_call |= thread().is_guessing;
  }
  if (thread().is_guessing || is_thread_guessed_ ||
      code_.functions[frame.function].has_guessed_frames())
    frames().back().is_guess = true;
  if (frame.is_hidden() || output_ == nullptr) return;
  Frame& opened = frames().back();
  opened.began_in_gap = via == ViaKind::kInferred && thread().has_had_gap;
  output_->entered.add(frame.function);
  write({.moment = now_,
         .function = frame.function,
         .call_site = from,
         .via = via,
         .guess = opened.is_guess || opened.began_in_gap,
         .is_frame_proven = !opened.is_guess,
         .has_unknown_caller = frame.has_unknown_caller,
         .is_resolver = frame.is_resolver,
         .stack = number});
}

void StackBuilder::exit(ViaKind via) {
  const Frame frame = frames().back();
  frames().pop_back();
  if (frame.is_hidden()) return;
  const bool is_doubted = frame.is_guess || is_thread_guessed_ ||
                          (frame.is_suspect && via != ViaKind::kReturn && via != ViaKind::kJump);
  write({.moment = now_,
         .function = frame.function,
         .kind = via == ViaKind::kJump ? RecordKind::kTailExit : RecordKind::kExit,
         .via = via,
         .guess = is_doubted || frame.began_in_gap || via == ViaKind::kGap,
         .is_frame_proven = !is_doubted,
         .stack = frame.stack});
}

void StackBuilder::exit_to(size_t count, ViaKind via) {
  while (frames().size() > count) exit(via);
}

Stack StackBuilder::take_stack(ViaKind via) {
  Stack taken = stack();
  exit_to(0, via);
  stack().checkpoints.clear();
  stack().excursions.clear();
  return taken;
}

void StackBuilder::put_stack(Stack stack, ViaKind via) {
  thread().stack.checkpoints = std::move(stack.checkpoints);
  thread().stack.excursions = std::move(stack.excursions);
  for (const Frame& frame : stack.frames) enter(frame, via);
}

Stack StackBuilder::take_frames_above(size_t count) {
  Stack taken{{frames().begin() + static_cast<ptrdiff_t>(count), frames().end()}};
  exit_to(count, ViaKind::kSuspend);
  return taken;
}

StackNumber StackBuilder::stack_number() {
  if (!frames().empty()) return frames().back().stack;
  return thread().stack_number == kNoStack ? StackNumber{index_of(now_.thread)}
                                           : thread().stack_number;
}

void StackBuilder::note_unexplained(FunctionId function) {
  if (output_ != nullptr) ++output_->unexplained[function];
}

void StackBuilder::name_after_stub(FunctionId target, FunctionId stub) {
  if (output_ != nullptr) output_->entered.name_after_stub(target, stub);
}

void StackBuilder::write_gap(GapKind cause) {
  thread().has_had_gap = true;
  if (output_ != nullptr) ++output_->gaps[index_of(cause)];
  write({.moment = now_, .kind = RecordKind::kGap, .cause = cause});
}

void StackBuilder::write_mark(RecordKind kind, const Transfer& mark) {
  Record record{.moment = now_,
                .function = mark.function,
                .call_site = mark.to,
                .kind = kind,
                .guess = thread().is_guessing || is_thread_guessed_,
                .is_patched = mark.is_patched};
  record.set_mapping_number(mark.mapping_number());
  if (mark.kind == TransferKind::kTrigger) record.via = ViaKind::kInterrupt;
  write(record);
}

}  // namespace pt2calls
