// When several live frames called setjmp from one site, a longjmp to there could land in any of
// them. Each candidate predicts the return addresses that must follow, and the returns that do
// follow eliminate the wrong ones. The last one left is the answer.
//
//   main > try > run > try > run > longjmp     both frames of try called setjmp
//   jump into try                              the inner try would return to run, the outer to main
//   return to main                             so the jump landed in the outer one

#include "calltree/ambiguous_longjmps.h"

#include <algorithm>
#include <utility>

#include "calltree/rules.h"

namespace pt2calls {

void AmbiguousLongjmps::Open::add_alternatives(const std::vector<Alternative>& more,
                                               size_t further_drop) {
  for (const Alternative& other : more)
    alternatives.push_back({other.drop + further_drop, other.landing});
  std::ranges::stable_sort(alternatives, {}, &Alternative::drop);
  const auto repeats = std::ranges::unique(alternatives, {}, &Alternative::drop);
  alternatives.erase(repeats.begin(), repeats.end());
}

void AmbiguousLongjmps::Open::take_jumps_of(Open& other) {
  if (jumps.size() < other.jumps.size()) std::swap(jumps, other.jumps);
  jumps.insert(jumps.end(), other.jumps.begin(), other.jumps.end());
}

// Records the landing if `open` has no alternatives left. Otherwise keeps it open, merged with any
// older entry for the same frame.
void AmbiguousLongjmps::keep_or_settle(Open open, LaterFacts& facts) {
  if (open.alternatives.empty()) {
    // If one of several jumps went further out, nothing tells which.
    if (open.landing && open.is_entangled) return;
    for (const TracePosition jump : open.jumps)
      facts.set_landing(jump, open.landing.value_or(LaterFacts::kInnermost));
    return;
  }
  // An alternative may put the thread in a frame where an older longjmp is still open. The thread
  // could then be further out still, by any of the older one's alternatives, so those count too.
  for (const Open& older : open_) {
    const size_t drop = open.frame - older.frame;
    if (drop == 0 || std::ranges::binary_search(open.alternatives, drop, {}, &Alternative::drop)) {
      open.add_alternatives(older.alternatives, drop);
      open.is_entangled = true;
    }
  }
  if (!open_.empty() && open_.back().frame == open.frame) {
    if (!open_.back().landing) open.take_jumps_of(open_.back());
    open_.pop_back();
  }
  open_.push_back(std::move(open));
}

// A jump has come back to the frame at `index`, so that frame was still live. That proves the
// innermost choice right for each longjmp whose alternatives would all have closed the frame. The
// other longjmps above it stay unanswered for good.
AmbiguousLongjmps::Open AmbiguousLongjmps::take_those_above(size_t index) {
  Open proved{.frame = index};
  for (; !open_.empty() && open_.back().frame > index; open_.pop_back()) {
    Open& open = open_.back();
    if (!open.landing && open.frame - open.alternatives.front().drop < index)
      proved.take_jumps_of(open);
  }
  return proved;
}

void AmbiguousLongjmps::add(StackBuilder& stacks, const Transfer& jump, LaterFacts& facts) {
  const std::vector<Checkpoint> candidates = checkpoints_at(stacks.stack(), jump.to);
  const size_t frame = candidates.front().frame;
  Open open = take_those_above(frame);
  open.is_entangled = !open.jumps.empty();
  open.jumps.push_back(stacks.position());
  for (const Checkpoint& other : std::span(candidates).subspan(1))
    open.alternatives.push_back({frame - other.frame, other.made_at});
  keep_or_settle(std::move(open), facts);
  unwind_to(stacks, frame);
}

void AmbiguousLongjmps::note_unwinding(size_t index, LaterFacts& facts) {
  keep_or_settle(take_those_above(index), facts);
}

void AmbiguousLongjmps::weigh(StackBuilder& stacks, const Transfer& ret, bool has_unseen_callers,
                              LaterFacts& facts) {
  const std::vector<Frame>& frames = stacks.frames();
  if (open_.empty() || open_.back().frame + 1 < frames.size()) return;
  Open open = std::move(open_.back());
  open_.pop_back();
  // Where a signal handler returns to says nothing about the frames below it.
  if (open.frame >= frames.size() || frames.back().kind != Frame::Kind::kCall) return;
  const auto expects_it = [&](size_t drop) {
    return frames[open.frame - drop].return_site == ret.to ||
           (drop == open.frame && has_unseen_callers);
  };
  std::erase_if(open.alternatives,
                [&](const Alternative& other) { return !expects_it(other.drop); });

  if (!expects_it(0)) {
    if (open.alternatives.empty()) return;
    // The innermost alternative takes over.
    const Alternative winner = open.alternatives.front();
    open.alternatives.erase(open.alternatives.begin());
    for (Alternative& other : open.alternatives) other.drop -= winner.drop;
    open.frame -= winner.drop;
    open.landing = winner.landing;
    take_those_above(open.frame);
    unwind_to(stacks, open.frame);
  }
  // Nothing is known below the bottom frame.
  if (!open.alternatives.empty() && open.alternatives.back().drop == open.frame) return;
  if (open.frame > 0) --open.frame;
  keep_or_settle(std::move(open), facts);
}

}  // namespace pt2calls
