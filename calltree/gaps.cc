// Across a gap, the old frames stay only as far as later return addresses bear them out.
//
//   before the gap              main > a > b
//   start in the middle of c    main > a > c: b has ended in the gap, and main and a are guesses,
//   return into a               because a later returns to the very address
//   return into main            at which the old frame of a would have

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "calltree/later_facts.h"
#include "calltree/rules.h"

namespace pt2calls {
namespace {

constexpr size_t kMostComparisons = size_t{1} << 20;
constexpr size_t kMostGapsAhead = 16;

struct Overlap {
  size_t kept = 0;     // Old frames that stay.
  size_t covered = 0;  // The outer of the new frames, which those stand for.
  size_t matched = 0;  // The index of the old frame whose return address agreed.
};

// Lays the frames that the later returns show, `fresh`, over the old ones. The innermost return
// address that agrees, and all further out with it, decides.
std::optional<Overlap> overlap_by_returns(std::span<const Frame> old,
                                          std::span<const Frame> fresh) {
  size_t budget = kMostComparisons;
  const auto agree = [&](size_t o, size_t f) {
    for (;; --o, --f) {
      if (old[o].return_site == kNoSite || fresh[f].return_site == kNoSite) return true;
      if (old[o].return_site != fresh[f].return_site || budget == 0) return false;
      --budget;
      if (o == 0 || f == 0) return true;
    }
  };
  for (size_t f = fresh.size(); f-- > 0;) {
    if (fresh[f].return_site == kNoSite) continue;
    for (size_t o = old.size(); o-- > 0 && budget > 0;) {
      --budget;
      if (old[o].return_site != fresh[f].return_site || !agree(o, f)) continue;
      const size_t same = old[o].function == fresh[f].function ? 1 : 0;
      return Overlap{o + same, f + same, o};
    }
  }
  return std::nullopt;
}

// Stands for a return address alone.
Frame frame_returning_to(SiteId site) { return {.function = FunctionId{~0U}, .return_site = site}; }

// The start's own site is a return address too, if the thread turned up by returning.
std::optional<Overlap> overlap(std::span<const Frame> old, std::vector<Frame> fresh, SiteId site) {
  fresh.push_back(frame_returning_to(site));
  return overlap_by_returns(old, fresh);
}

// The frames below any that float.
std::span<const Frame> anchored(std::span<const Frame> frames) {
  return {frames.begin(),
          std::ranges::find_if(frames, [](const Frame& frame) { return frame.floats; })};
}

// Those, and the call that they were last seen to make.
std::vector<Frame> anchored_with_bridge(StackBuilder& stacks) {
  const std::span<const Frame> below = anchored(stacks.frames());
  std::vector<Frame> frames(below.begin(), below.end());
  if (below.size() < stacks.frames().size())
    frames.push_back(frame_returning_to(stacks.thread().bridging_site));
  return frames;
}

// The next gap may come before any return. Then the returns after that one speak for this one too.
Overlap overlap_by_later_returns(StackBuilder& stacks, const LaterFacts& facts,
                                 const UnknownStackStart& first) {
  const std::vector<Frame> old = anchored_with_bridge(stacks);
  std::optional<size_t> next = first.after_next_gap;
  for (size_t ahead = 0; next && ahead < kMostGapsAhead; ++ahead) {
    const UnknownStackStart& start = facts.starts[*next];
    if (const auto found = overlap(old, frames_of(stacks, start), start.site)) {
      stacks.thread().bridging_site = old[found->matched].return_site;
      return {found->matched, 0};
    }
    next = start.after_next_gap;
  }
  return {};
}

// Code that we lack was called like any other, so its callers stand unless something shows more.
Overlap overlap_around_missing_code(StackBuilder& stacks, std::span<const Frame> fresh,
                                    SiteId site) {
  const std::vector<Frame>& old = stacks.frames();
  stacks.thread().bridging_site = kNoSite;
  for (size_t i = old.size(); i-- > 0;) {
    if (old[i].function != fresh.front().function) continue;
    const bool is_new_call = fresh.size() == 1 && stacks.site(site).is_entry;
    return is_new_call ? Overlap{i, 0} : Overlap{i + 1, 1};
  }
  size_t kept = anchored(old).size();
  while (kept > 0 && stacks.role_of(old[kept - 1].function) == Role::kMissing) --kept;
  return {kept, 0};
}

// Chooses how many frames stay, and the frames to open above them when the trace resumes.
size_t plan_rejoin(StackBuilder& stacks, const LaterFacts& facts) {
  const GapKind cause = stacks.thread().gap_cause;
  const UnknownStackStart* start = facts.start_after(stacks.position());
  if (start == nullptr) return 0;
  std::vector<Frame> fresh = frames_of(stacks, *start);
  std::optional<Overlap> found = overlap(stacks.frames(), fresh, start->site);
  if (!found && stacks.thread().bridging_site != kNoSite)
    found = overlap(anchored_with_bridge(stacks), fresh, start->site);
  const bool is_proved = found.has_value();
  if (!found) {
    found = cause == GapKind::kMissingCode || cause == GapKind::kFiltered
                ? overlap_around_missing_code(stacks, fresh, start->site)
                : overlap_by_later_returns(stacks, facts, *start);
  }
  const auto [kept, covered, matched] = *found;
  if (!is_proved && kept > 0 && covered == 0) fresh.front().floats = fresh.front().is_guess = true;
  fresh.erase(fresh.begin(),
              fresh.begin() + static_cast<ptrdiff_t>(std::min(covered, fresh.size())));
  stacks.thread().frames_after_gap = std::move(fresh);
  return kept;
}

}  // namespace

Verdict on_gap(StackBuilder& stacks, GapKind cause) {
  ThreadState& thread = stacks.thread();
  const bool was_in_gap = thread.phase == ThreadState::Phase::kInGap;
  if (!was_in_gap || cause != thread.gap_cause) stacks.write_gap(cause);
  thread.gap_cause = cause;
  if (was_in_gap) return {};
  if (thread.phase == ThreadState::Phase::kForked) thread.stack = {};
  thread.phase = ThreadState::Phase::kInGap;
  thread.gap_position = stacks.position();
  thread.frames_before_transaction.reset();
  thread.frames_after_gap.clear();
  return {Verdict::Kind::kGapBegan};
}

void close_frames_at_gap(StackBuilder& stacks, const LaterFactsOnDemand& facts) {
  if (stacks.frames().empty()) return;
  stacks.exit_to(plan_rejoin(stacks, facts()), ViaKind::kGap);
  // A match proves the call site, but not that it is the same call.
  for (auto frame = stacks.frames().rbegin(); frame != stacks.frames().rend() && !frame->spans_gap;
       ++frame) {
    frame->is_guess = frame->spans_gap = true;
  }
}

void open_frames_after_gap(StackBuilder& stacks, const LaterFactsOnDemand& facts,
                           const Transfer& start) {
  const ThreadState& thread = stacks.thread();
  // A filter turns the trace on at the very branch into its range.
  const bool is_called = thread.gap_cause == GapKind::kFiltered && stacks.site(start.to).is_entry;
  const ViaKind innermost = is_called ? ViaKind::kCall : ViaKind::kInferred;
  if (stacks.frames().empty()) {
    infer_stack(stacks, facts(), start.to, thread.gap_position, innermost);
  } else {
    enter_unseen(stacks, thread.frames_after_gap, innermost);
  }
}

}  // namespace pt2calls
