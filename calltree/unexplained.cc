// The safety net, for a return or a jump that no other rule explains. Some runtime that we do not
// know has probably dropped frames. The thread goes on in the innermost frame of the function in
// which it has landed, so that depth does not drift, and nothing counts as a call.
//
//   main > run > helper > throw     throw jumps into the middle of run
//                                   main > run, and run, helper and throw are guesses
//   run returns to main             main was only suspect, and this clears it
//
// A suspect frame becomes a guess unless a return shows that it is still in its place.

#include <algorithm>

#include "calltree/rules.h"

namespace pt2calls {

void suspect_all_frames(StackBuilder& stacks) {
  std::vector<Frame>& frames = stacks.frames();
  for (auto frame = frames.rbegin(); frame != frames.rend() && !frame->was_suspected_twice;
       ++frame) {
    // Two odd transfers in a row could have been to another stack and back.
    frame->was_suspected_twice = frame->is_suspect;
    frame->is_guess |= frame->is_suspect;
    frame->is_suspect = true;
  }
}

void clear_suspicion(StackBuilder& stacks) {
  std::vector<Frame>& frames = stacks.frames();
  for (auto frame = frames.rbegin(); frame != frames.rend() && !frame->was_suspected_twice; ++frame)
    frame->is_suspect = false;
}

void mark_guesses_from(StackBuilder& stacks, size_t index) {
  for (Frame& frame : std::span(stacks.frames()).subspan(index)) frame.is_guess = true;
}

Verdict land_unexplained(StackBuilder& stacks, const Transfer& transfer) {
  std::vector<Frame>& frames = stacks.frames();
  stacks.note_unexplained(frames.back().function);
  if (const std::optional<size_t> live = innermost_frame_of(stacks.stack(), transfer.function)) {
    suspect_all_frames(stacks);
    mark_guesses_from(stacks, *live);
    return land_in_live_function(stacks, transfer).value_or(Verdict{});
  }
  if (transfer.kind == TransferKind::kReturn && stacks.facts().call_before(transfer.to)) {
    // It returns from a call that these frames did not make, so it is on some other stack.
    mark_guesses_from(stacks, 0);
    stacks.take_stack(ViaKind::kUnwind);
    stacks.begin_new_stack();
    return {Verdict::Kind::kUnknownStack};
  }
  suspect_all_frames(stacks);
  frames.back().is_guess = true;
  Frame frame = frames.back();
  stacks.exit(ViaKind::kUnwind);
  frame.function = transfer.function;
  frame.since = stacks.position();
  stacks.enter(frame, ViaKind::kInferred);
  return {};
}

}  // namespace pt2calls
