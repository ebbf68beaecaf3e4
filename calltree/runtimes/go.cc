// Each goroutine has a stack, and each thread has one more for the scheduler. mcall leaves a
// goroutine for the scheduler, and gogo goes back to one.
//
//   main.run > gopark > mcall          calls park_m, so the goroutine is parked
//   mstart0 > mcall > park_m > gogo    jumps to where mcall would return to in gopark
//   main.run > gopark                  is resumed
//
// systemstack, cgo and the growth of a stack come back to the goroutine that they left. Their
// calls stay on top of its frames, as they do in Go's own profiles. So do those that recover from a
// panic.

#include <algorithm>

#include "calltree/later_facts.h"
#include "calltree/rules.h"

namespace pt2calls {

bool leaves_goroutine(StackBuilder& stacks, const Transfer& call) {
  const RuntimePart caller = stacks.part_of(stacks.frames().back().function);
  const RuntimePart callee = stacks.part_of(call.function);
  return (caller == RuntimePart::kGoMcall && callee != RuntimePart::kGoRecovery) ||
         (caller == RuntimePart::kGoNewstack && callee == RuntimePart::kGoPreempt);
}

void park_goroutine(StackBuilder& stacks, const Transfer& call) {
  const size_t last = innermost_part(stacks, RuntimePart::kGoMcall, RuntimePart::kGoMorestack)
                          .value_or(stacks.frames().size() - 1);
  const bool has_ended = stacks.part_of(call.function) == RuntimePart::kGoExit;
  Stack goroutine = stacks.take_stack(has_ended ? ViaKind::kUnwind : ViaKind::kSuspend);
  Stack scheduler = std::exchange(stacks.thread().scheduler_stack, {});
  stacks.thread().stack_number = stacks.thread().scheduler_stack_number;
  if (stacks.thread().stack_number == kNoStack) stacks.begin_new_stack();
  for (Frame frame : std::span(goroutine.frames).subspan(last)) {
    frame.stack = kNoStack;
    scheduler.frames.push_back(frame);
  }
  stacks.put_stack(std::move(scheduler), ViaKind::kResumed);
  goroutine.frames.resize(last + 1);
  if (!has_ended) stacks.process().parked_fibers.park(std::move(goroutine));
}

void leave_scheduler(StackBuilder& stacks) {
  ThreadState& thread = stacks.thread();
  const std::optional<size_t> base = innermost_part(stacks, RuntimePart::kGoMstart);
  stacks.exit_to(base ? *base + 1 : 0, ViaKind::kUnwind);
  thread.scheduler_stack_number = stacks.stack_number();
  thread.scheduler_stack = stacks.take_stack(ViaKind::kSuspend);
}

Verdict on_gogo(StackBuilder& stacks, const Transfer& jump) {
  const std::vector<Frame>& frames = stacks.frames();
  const RuntimePart caller =
      frames.size() < 2 ? RuntimePart::kNone : stacks.part_of(frames.end()[-2].function);
  if (caller == RuntimePart::kGoRecovery) return land_longjmp(stacks, jump);
  if (caller != RuntimePart::kGoNewstack) return {Verdict::Kind::kStackSwitch};
  const std::optional<size_t> morestack = innermost_part(stacks, RuntimePart::kGoMorestack);
  if (!morestack || *morestack == 0) return come_back_to_unseen(stacks, jump, false);
  const Verdict verdict = unwind_to(stacks, *morestack);
  stacks.exit(ViaKind::kReturn);
  return verdict;
}

}  // namespace pt2calls
