// A trace that starts deep in a stack shows the outer frames only as the thread returns to them.
// Looking ahead lists them, so that the join can open them at the start.
//
//   start in the middle of c      a > b > c, each of them inferred,
//   return into b                 because these two returns
//   return into a                 come later
//
// An exception or a longjmp also shows a frame, but not how many it has passed on the way. The
// frame above that one is therefore a guess.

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

std::vector<Frame> frames_of(StackBuilder& stacks, SiteId site,
                             std::span<const RevealedCaller> callers,
                             std::span<const RevealedCaller> expected) {
  std::vector<Frame> frames;
  frames.reserve(1 + callers.size() + expected.size());
  frames.push_back(frame_at(stacks, site));
  const auto add_caller = [&](const RevealedCaller& caller) {
    Frame& callee = frames.back();
    if (caller.by_return) {
      callee.return_site = caller.site;
    } else if (caller.by_unwinding) {
      callee.has_unknown_caller = callee.is_guess = true;
    }
    const bool is_outside_filter = stacks.code().has_address_filter && !caller.by_return &&
                                   !caller.by_unwinding && stacks.facts().call_before(caller.site);
    // The caller was waiting for untraced code, which has called the frames above it.
    const std::optional<FunctionId> untraced =
        is_outside_filter ? stacks.facts().untraced_callee_before(caller.site) : std::nullopt;
    if (untraced)
      frames.push_back(
          {.function = *untraced, .return_site = caller.site, .since = stacks.position()});
    frames.push_back(frame_at(stacks, caller.site));
    frames.back().is_guess = is_outside_filter && !untraced;
  };
  std::ranges::for_each(callers, add_caller);
  for (const RevealedCaller& caller : expected) {
    frames.back().has_expected_caller = true;
    add_caller(caller);
    frames.back().is_guess = true;
  }
  if (stacks.role_of(frames.front().function) == Role::kSignalReturn) {
    frames.front().kind = Frame::Kind::kSignalReturn;
  }
  std::ranges::reverse(frames);
  return frames;
}

void enter_unseen(StackBuilder& stacks, std::span<const Frame> frames, ViaKind innermost) {
  for (const Frame& given : frames) {
    Frame frame = given;
    if (frame.return_site != kNoSite && !frame.has_expected_caller)
      frame.call_site = stacks.facts().call_before(frame.return_site).value_or(kNoSite);
    stacks.enter(frame, &given == &frames.back() ? innermost : ViaKind::kInferred);
  }
}

void infer_stack(StackBuilder& stacks, const LaterFacts& facts, SiteId site, TracePosition lost_at,
                 ViaKind innermost) {
  const UnknownStackStart* start = facts.start_after(lost_at);
  if (start == nullptr) return enter_unseen(stacks, frames_of(stacks, site), innermost);
  enter_unseen(stacks, frames_of(stacks, start->site, start->callers, start->expected_callers),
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

  // A function's entry is not a caller. It is where a fiber's first function returns to, or where a
  // second signal handler starts.
  const bool is_new =
      stacks.site(transfer.to).is_entry && !stacks.facts().is_landing_pad(transfer.to);
  Frame frame = frame_at(stacks, transfer.to);
  frame.has_unknown_caller = frame.is_guess = has_frames;
  stacks.enter(frame, is_new && by_return ? ViaKind::kStart : ViaKind::kInferred);
  if (is_new) return {Verdict::Kind::kNewStack};
  if (has_frames) return {Verdict::Kind::kLeftUnseenFrame};
  return {by_return ? Verdict::Kind::kReturnedToUnseen : Verdict::Kind::kJumpedToUnseen};
}

}  // namespace pt2calls
