// longjmp lands where a call of setjmp once returned, in the frame that made that call.

#include <algorithm>

#include "calltree/rules.h"

namespace pt2calls {
namespace {

// With more candidates than this, later returns are not consulted and the frames are guesses.
constexpr size_t kMostCandidates = 10'000;

bool is_live(const Checkpoint& checkpoint, const Stack& stack) {
  return checkpoint.frame < stack.frames.size() &&
         stack.frames[checkpoint.frame].since == checkpoint.frame_since;
}

void forget_dead_checkpoints(Stack& stack) {
  while (!stack.checkpoints.empty() && !is_live(stack.checkpoints.back(), stack))
    stack.checkpoints.pop_back();
}

void mark_guesses(Scene& scene, size_t above, size_t up_to) {
  // Those further out were marked together with the first that is marked already.
  for (size_t i = up_to; i > above && !scene.frames()[i].is_guess; --i) {
    scene.frames()[i].is_guess = true;
  }
}

// The candidate that later returns proved right, if they proved any.
const Checkpoint* settled_landing(Scene& scene, const std::vector<Checkpoint>& candidates) {
  const auto& landings = scene.hindsight().landing_of;
  const auto found = landings.find(scene.position());
  if (found == landings.end()) return nullptr;
  if (found->second == Hindsight::kInnermost) return &candidates.front();
  const auto landing = std::ranges::find(candidates, found->second, &Checkpoint::made_at);
  return landing == candidates.end() ? nullptr : &*landing;
}

}  // namespace

std::optional<size_t> frame_with_checkpoint(const Stack& stack, SiteId site) {
  const auto found = std::find_if(stack.checkpoints.rbegin(), stack.checkpoints.rend(),
                                  [&](const Checkpoint& checkpoint) {
                                    return checkpoint.site == site && is_live(checkpoint, stack);
                                  });
  return found == stack.checkpoints.rend() ? std::nullopt : std::optional(found->frame);
}

void note_checkpoint(Scene& scene) {
  Stack& stack = scene.stack();
  const Frame& top = stack.frames.back();
  if (stack.frames.size() < 2 || scene.role_of(top.function) != Role::kSavesContext) return;
  forget_dead_checkpoints(stack);
  const size_t caller = stack.frames.size() - 2;
  for (auto old = stack.checkpoints.rbegin();
       old != stack.checkpoints.rend() && old->frame == caller; ++old) {
    if (old->site == top.return_site) return;
  }
  stack.checkpoints.push_back(
      {caller, stack.frames[caller].since, top.return_site, scene.position()});
}

bool land_at_checkpoint(Scene& scene, const Transfer& jump) {
  Stack& stack = scene.stack();
  forget_dead_checkpoints(stack);
  std::vector<Checkpoint> candidates;  // Innermost first.
  for (auto checkpoint = stack.checkpoints.rbegin();
       checkpoint != stack.checkpoints.rend() && candidates.size() <= kMostCandidates;
       ++checkpoint) {
    if (checkpoint->site == jump.to) candidates.push_back(*checkpoint);
  }
  if (candidates.empty()) return false;

  size_t frame = candidates.front().frame;
  const bool can_settle = candidates.size() > 1 && candidates.size() <= kMostCandidates;
  if (can_settle && scene.notes() != nullptr) {
    std::vector<Doubt::Rival> rivals;
    for (const Checkpoint& rival : std::span(candidates).subspan(1)) {
      rivals.push_back({frame - rival.frame, rival.made_at});
    }
    add_doubt(scene, frame, std::move(rivals));
  } else if (const Checkpoint* landing =
                 can_settle ? settled_landing(scene, candidates) : nullptr) {
    frame = landing->frame;
  } else {
    mark_guesses(scene, candidates.size() > kMostCandidates ? 0 : candidates.back().frame, frame);
  }
  land_in_frame(scene, frame);
  return true;
}

// For a jump whose setjmp we did not see.
bool land_in_live_function(Scene& scene, const Transfer& jump) {
  const std::vector<Frame>& frames = scene.frames();
  const auto runs_it = [&](const Frame& frame) { return frame.function == jump.function; };
  const auto innermost = std::find_if(frames.rbegin(), frames.rend(), runs_it);
  if (innermost == frames.rend()) return false;
  const size_t index = frames.rend() - innermost - 1;
  mark_guesses(scene, std::ranges::find_if(frames, runs_it) - frames.begin(), index);
  land_in_frame(scene, index);
  return true;
}

}  // namespace pt2calls
