// longjmp lands where a call of setjmp once returned, in the frame that made that call.
//
//   main > parse > setjmp               a checkpoint: in parse, at the address after this call
//   main > parse > read > longjmp
//   jump to that address                main > parse, and longjmp and read are unwound

#include <algorithm>

#include "calltree/later_facts.h"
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

void mark_guesses(StackBuilder& stacks, size_t above, size_t up_to) {
  // Those further out were marked together with the first that is marked already.
  for (size_t i = up_to; i > above && !stacks.frames()[i].is_guess; --i) {
    stacks.frames()[i].is_guess = true;
  }
}

// A recursion that began before the trace has frames that nothing shows, and the jump may have
// gone to one of those.
Verdict unwind_in_recursion(StackBuilder& stacks, size_t index) {
  std::vector<Frame>& frames = stacks.frames();
  const FunctionId function = frames[index].function;
  if (stacks.thread().has_inferred_frames) {
    const auto outermost = std::ranges::find(frames, function, &Frame::function);
    if (outermost->is_inferred) {
      mark_guesses(stacks, outermost - frames.begin(), index);
      outermost->is_guess = true;
    }
  }
  return unwind_to(stacks, index);
}

Verdict land_at(StackBuilder& stacks, const Checkpoint& checkpoint) {
  const Verdict verdict = unwind_in_recursion(stacks, checkpoint.frame);
  if (checkpoint.wrapper) stacks.enter(*checkpoint.wrapper, ViaKind::kResumed);
  return verdict;
}

}  // namespace

std::optional<size_t> frame_with_checkpoint(const Stack& stack, SiteId site) {
  const auto found = std::find_if(stack.checkpoints.rbegin(), stack.checkpoints.rend(),
                                  [&](const Checkpoint& checkpoint) {
                                    return checkpoint.site == site && is_live(checkpoint, stack);
                                  });
  return found == stack.checkpoints.rend() ? std::nullopt : std::optional(found->frame);
}

void note_checkpoint(StackBuilder& stacks) {
  Stack& stack = stacks.stack();
  const Frame& top = stack.frames.back();
  if (stack.frames.size() < 2 || stacks.role_of(top.function) != Role::kSavesContext) return;
  forget_dead_checkpoints(stack);
  size_t caller = stack.frames.size() - 2;
  std::optional<Frame> wrapper;
  if (caller > 0 && stacks.role_of(stack.frames[caller].function) == Role::kSavesContext)
    wrapper = stack.frames[caller--];
  for (auto old = stack.checkpoints.rbegin();
       old != stack.checkpoints.rend() && old->frame == caller; ++old) {
    if (old->site == top.return_site &&
        old->wrapper.value_or(Frame{}).return_site == wrapper.value_or(Frame{}).return_site)
      return;
  }
  stack.checkpoints.push_back(
      {caller, stack.frames[caller].since, top.return_site, stacks.position(), wrapper});
}

bool has_checkpoint_from(Stack& stack, size_t index) {
  forget_dead_checkpoints(stack);
  return !stack.checkpoints.empty() && stack.checkpoints.back().frame >= index;
}

std::vector<Checkpoint> checkpoints_at(Stack& stack, SiteId site) {
  forget_dead_checkpoints(stack);
  std::vector<Checkpoint> candidates;
  for (auto checkpoint = stack.checkpoints.rbegin();
       checkpoint != stack.checkpoints.rend() && candidates.size() <= kMostCandidates;
       ++checkpoint) {
    if (checkpoint->site == site) candidates.push_back(*checkpoint);
  }
  return candidates;
}

std::optional<Verdict> land_at_checkpoint(StackBuilder& stacks, const Transfer& jump) {
  const std::vector<Checkpoint> candidates = checkpoints_at(stacks.stack(), jump.to);
  if (candidates.empty()) return std::nullopt;
  if (candidates.size() > kMostCandidates) {
    mark_guesses(stacks, 0, candidates.front().frame);
  } else if (candidates.size() > 1) {
    return Verdict{Verdict::Kind::kAmbiguousLongjmp};
  }
  return land_at(stacks, candidates.front());
}

void settle_longjmp(StackBuilder& stacks, const Transfer& jump,
                    std::optional<TracePosition> landing) {
  const std::vector<Checkpoint> candidates = checkpoints_at(stacks.stack(), jump.to);
  auto chosen = candidates.begin();
  if (landing != LaterFacts::kInnermost)
    chosen = std::ranges::find_if(candidates,
                                  [&](const Checkpoint& one) { return one.made_at == landing; });
  if (chosen == candidates.end()) {
    chosen = candidates.begin();
    mark_guesses(stacks, candidates.back().frame, chosen->frame);
  }
  land_at(stacks, *chosen);
}

Verdict land_longjmp(StackBuilder& stacks, const Transfer& jump) {
  if (const auto verdict = land_at_checkpoint(stacks, jump)) return *verdict;
  if (const auto verdict = land_in_live_function(stacks, jump)) return *verdict;
  return come_back_to_unseen(stacks, jump, false);
}

// For a jump whose setjmp we did not see.
std::optional<Verdict> land_in_live_function(StackBuilder& stacks, const Transfer& jump) {
  const std::vector<Frame>& frames = stacks.frames();
  const auto runs_it = [&](const Frame& frame) { return frame.function == jump.function; };
  const auto innermost = std::find_if(frames.rbegin(), frames.rend(), runs_it);
  if (innermost == frames.rend()) return std::nullopt;
  const size_t index = frames.rend() - innermost - 1;
  mark_guesses(stacks, std::ranges::find_if(frames, runs_it) - frames.begin(), index);
  return unwind_in_recursion(stacks, index);
}

}  // namespace pt2calls
