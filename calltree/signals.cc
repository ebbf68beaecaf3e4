// A trace of user code shows a signal only as a stop followed by a start somewhere else.
//
//   stop before work+8         main > work
//   start at handler's entry   main > work > handler, entered by a signal
//   return to the restorer     main > work, and a hidden frame that remembers work+8
//   stop at sigreturn          the thread should now go on at work+8
//   start at work+8            main > work

#include "calltree/rules.h"

namespace pt2calls {
namespace {

void enter_handler(StackBuilder& stacks, const Transfer& start) {
  stacks.enter(interrupting_frame(start.function, Frame::Kind::kSignalHandler,
                                  stacks.thread().resumption, stacks.position()),
               ViaKind::kSignal);
}

}  // namespace

bool is_in_signal_return(StackBuilder& stacks) {
  return !stacks.frames().empty() && stacks.frames().back().kind == Frame::Kind::kSignalReturn;
}

void note_kernel_visit(StackBuilder& stacks) {
  stacks.thread().has_guessed = false;
  std::vector<Frame>& frames = stacks.frames();
  for (auto frame = frames.rbegin(); frame != frames.rend() && !frame->has_stopped; ++frame)
    frame->has_stopped = true;
}

void on_stop(StackBuilder& stacks, const Transfer& stop) {
  note_kernel_visit(stacks);
  stacks.thread().resumption = {stop.to, stop.from};
  if (stop.kind != TransferKind::kStop || !is_in_signal_return(stacks)) return;
  stacks.thread().resumption = resumption_after(stacks.frames().back());
  stacks.exit(ViaKind::kReturn);
}

Verdict on_resume(StackBuilder& stacks, const Transfer& start) {
  const auto [next, system_call] = stacks.thread().resumption;
  if (start.to == system_call) return {};
  if (start.to == next) {
    if (system_call == kNoSite || stacks.site(system_call).function == start.function) return {};
    return fall_through(stacks, system_call, start);
  }
  if (stacks.frames().empty())
    return stacks.site(start.to).is_program_entry && next == kNoSite
               ? on_first_start(stacks, start)
               : come_back_to_unseen(stacks, start, false);
  const Frame& top = stacks.frames().back();
  const bool is_entry = stacks.site(start.to).is_entry;
  // The kernel sends an interrupted restartable sequence to its abort handler, in the same frame.
  if (stacks.facts().is_rseq_abort(start.to)) return {};
  // A signal handler may move the resume point, and so does a TSX abort.
  if (top.function == start.function && (!is_entry || next == kNoSite)) return {};
  if (start.to == top.return_site) {
    stacks.exit(ViaKind::kUnwind);  // A handler has skipped the rest of the function.
  } else if (is_entry) {
    enter_handler(stacks, start);
  } else {
    return {Verdict::Kind::kResumedElsewhere};
  }
  return {};
}

bool return_from_handler(StackBuilder& stacks, const Transfer& ret) {
  Frame frame = stacks.frames().back();
  if (frame.kind != Frame::Kind::kSignalHandler) {
    // A handler that was running before we looked shows itself by where it returns to.
    if (frame.return_site != kNoSite || stacks.role_of(ret.function) != Role::kSignalReturn) {
      return false;
    }
  } else if (switches_stacks(switch_made_by(stacks, ret)) || ret.to == frame.return_site) {
    // A handler that returns to the interrupted address is really a call that a signal handler
    // injected there, as Go's does for preemption.
    return false;
  }
  stacks.exit(ViaKind::kReturn);
  frame.function = ret.function;
  frame.kind = Frame::Kind::kSignalReturn;
  stacks.enter(frame, ViaKind::kJump);
  return true;
}

}  // namespace pt2calls
