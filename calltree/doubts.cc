// When several live frames called setjmp from one site, the first pass goes on from the innermost
// and carries the others along as rivals. Each return out of the frames in question must match the
// return address that a candidate would have there. The last one left is the answer.

#include <algorithm>

#include "calltree/rules.h"

namespace pt2calls {
namespace {

void add_rivals(Doubt& doubt, const std::vector<Doubt::Rival>& more, size_t further_drop) {
  for (const Doubt::Rival& rival : more)
    doubt.rivals.push_back({rival.drop + further_drop, rival.landing});
  std::ranges::stable_sort(doubt.rivals, {}, &Doubt::Rival::drop);
  const auto repeats = std::ranges::unique(doubt.rivals, {}, &Doubt::Rival::drop);
  doubt.rivals.erase(repeats.begin(), repeats.end());
}

void take_jumps(Doubt& into, Doubt& from) {
  if (into.jumps.size() < from.jumps.size()) std::swap(into.jumps, from.jumps);
  into.jumps.insert(into.jumps.end(), from.jumps.begin(), from.jumps.end());
}

// Keeps `doubt`, joined with an older one about the same frame, or notes its answer.
void keep_or_settle(Scene& scene, Doubt doubt) {
  std::vector<Doubt>& doubts = scene.stack().doubts;
  if (doubt.rivals.empty()) {
    // If one of several jumps went further out, nothing tells which.
    if (doubt.landing && doubt.is_entangled) return;
    for (const TracePosition jump : doubt.jumps) {
      scene.notes()->landing_of[jump] = doubt.landing.value_or(Hindsight::kInnermost);
    }
    return;
  }
  // A rival that reaches the frame of an older doubt could go on as any of that one's rivals.
  for (const Doubt& older : doubts) {
    const size_t drop = doubt.frame - older.frame;
    if (drop == 0 || std::ranges::binary_search(doubt.rivals, drop, {}, &Doubt::Rival::drop)) {
      add_rivals(doubt, older.rivals, drop);
      doubt.is_entangled = true;
    }
  }
  if (!doubts.empty() && doubts.back().frame == doubt.frame) {
    if (!doubts.back().landing) take_jumps(doubt, doubts.back());
    doubts.pop_back();
  }
  scene.frames()[doubt.frame].is_watched = true;
  doubts.push_back(std::move(doubt));
}

// Takes the doubts about frames above `index`. A jump to there proves right those whose rivals
// would all have closed that frame already; it leaves the others unanswered for good.
Doubt take_doubts_above(Stack& stack, size_t index) {
  Doubt proved{.frame = index};
  for (; !stack.doubts.empty() && stack.doubts.back().frame > index; stack.doubts.pop_back()) {
    Doubt& doubt = stack.doubts.back();
    if (!doubt.landing && doubt.frame - doubt.rivals.front().drop < index)
      take_jumps(proved, doubt);
  }
  return proved;
}

}  // namespace

void add_doubt(Scene& scene, size_t frame, std::vector<Doubt::Rival> rivals) {
  Doubt doubt = take_doubts_above(scene.stack(), frame);
  doubt.is_entangled = !doubt.jumps.empty();
  doubt.jumps.push_back(scene.position());
  doubt.rivals = std::move(rivals);
  keep_or_settle(scene, std::move(doubt));
}

void land_in_frame(Scene& scene, size_t index) {
  if (scene.notes() != nullptr) keep_or_settle(scene, take_doubts_above(scene.stack(), index));
  scene.exit_to(index + 1, ViaKind::kUnwind);
}

void weigh_return(Scene& scene, const Transfer& ret) {
  Stack& stack = scene.stack();
  if (stack.doubts.empty() || stack.doubts.back().frame + 1 < stack.frames.size()) return;
  Doubt doubt = std::move(stack.doubts.back());
  stack.doubts.pop_back();
  if (doubt.frame >= stack.frames.size()) return;
  const auto expects_it = [&](size_t drop) {
    const Frame& frame = stack.frames[doubt.frame - drop];
    return frame.return_site == ret.to || (drop == doubt.frame && stack.revealing);
  };
  std::erase_if(doubt.rivals, [&](const Doubt::Rival& rival) { return !expects_it(rival.drop); });

  if (!expects_it(0)) {
    if (doubt.rivals.empty()) return;
    // The innermost rival takes over.
    const Doubt::Rival winner = doubt.rivals.front();
    doubt.rivals.erase(doubt.rivals.begin());
    for (Doubt::Rival& rival : doubt.rivals) rival.drop -= winner.drop;
    doubt.frame -= winner.drop;
    doubt.landing = winner.landing;
    take_doubts_above(stack, doubt.frame);
    scene.exit_to(doubt.frame + 1, ViaKind::kUnwind);
  }
  // Nothing is known below the bottom frame.
  if (!doubt.rivals.empty() && doubt.rivals.back().drop == doubt.frame) return;
  if (doubt.frame > 0) --doubt.frame;
  keep_or_settle(scene, std::move(doubt));
}

}  // namespace pt2calls
