// A trace that starts deep in a stack shows the outer frames only as the thread returns to them.
// Looking ahead lists them, so that the join can open them at the start.
//
//   start in the middle of c      a > b > c, each of them inferred,
//   return into b                 because these two returns
//   return into a                 come later

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "calltree/later_facts.h"
#include "calltree/rules.h"

namespace pt2calls {
namespace {

Frame frame_at(StackBuilder& stacks, SiteId site) {
  return {.function = stacks.site(site).function, .since = stacks.position()};
}

}  // namespace

std::vector<Frame> frames_of(StackBuilder& stacks, const UnknownStackStart& start) {
  std::vector<Frame> frames{frame_at(stacks, start.site)};
  for (const RevealedCaller& caller : start.callers) {
    if (caller.by_return) {
      frames.back().return_site = caller.site;
      frames.back().call_site = stacks.facts().call_before(caller.site).value_or(kNoSite);
    }
    frames.push_back(frame_at(stacks, caller.site));
  }
  if (stacks.role_of(frames.front().function) == Role::kSignalReturn) {
    frames.front().kind = Frame::Kind::kSignalReturn;
  }
  std::ranges::reverse(frames);
  return frames;
}

void enter_unseen(StackBuilder& stacks, std::span<const Frame> frames, ViaKind innermost) {
  for (const Frame& frame : frames)
    stacks.enter(frame, &frame == &frames.back() ? innermost : ViaKind::kInferred);
}

void infer_stack(StackBuilder& stacks, const LaterFacts& facts, SiteId site, TracePosition lost_at,
                 ViaKind innermost) {
  const UnknownStackStart* start = facts.start_after(lost_at);
  enter_unseen(stacks, frames_of(stacks, start != nullptr ? *start : UnknownStackStart{site}),
               innermost);
}

Verdict come_back_to_unseen(StackBuilder& stacks, const Transfer& transfer, bool by_return) {
  std::vector<Frame>& frames = stacks.frames();
  if (by_return) {
    stacks.exit(ViaKind::kReturn);
  } else {
    stacks.exit_to(0, ViaKind::kUnwind);
  }
  const bool has_frames = !frames.empty();
  if (has_frames && frames.back().function == transfer.function)
    return {Verdict::Kind::kLeftUnseenFrame};

  // What a fiber's first function returns to, or a second signal, is no caller.
  const bool is_new =
      stacks.site(transfer.to).is_entry && !stacks.facts().is_landing_pad(transfer.to);
  Frame frame = frame_at(stacks, transfer.to);
  frame.floats = frame.is_guess = has_frames;
  stacks.enter(frame, is_new && by_return ? ViaKind::kStart : ViaKind::kInferred);
  if (is_new) return {Verdict::Kind::kNewStack};
  if (has_frames) return {Verdict::Kind::kLeftUnseenFrame};
  return {by_return ? Verdict::Kind::kReturnedToUnseen : Verdict::Kind::kJumpedToUnseen};
}

}  // namespace pt2calls
