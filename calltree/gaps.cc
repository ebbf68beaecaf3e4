// Across a gap, the old frames stay only as far as later return addresses bear them out.

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "calltree/rules.h"

namespace pt2calls {
namespace {

constexpr size_t kMostComparisons = size_t{1} << 20;
constexpr size_t kMostGapsAhead = 16;

struct Join {
  size_t kept = 0;     // Old frames that stay.
  size_t covered = 0;  // Outer frames of the sighting that those stand for.
  size_t matched = 0;  // The index of the old frame whose return address agreed.
};

// Lays the sighting's frames, `fresh`, over the old ones. The innermost return address that agrees,
// and all further out with it, decides.
std::optional<Join> join_by_returns(std::span<const Frame> old, std::span<const Frame> fresh) {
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
      return Join{o + same, f + same, o};
    }
  }
  return std::nullopt;
}

// Stands for a return address alone.
Frame frame_returning_to(SiteId site) { return {.function = FunctionId{~0U}, .return_site = site}; }

// The sighting's own site is a return address too, if the thread turned up by returning.
std::optional<Join> join(std::span<const Frame> old, std::vector<Frame> fresh, SiteId site) {
  fresh.push_back(frame_returning_to(site));
  return join_by_returns(old, fresh);
}

// The frames below any that float.
std::span<const Frame> anchored(std::span<const Frame> frames) {
  return {frames.begin(),
          std::ranges::find_if(frames, [](const Frame& frame) { return frame.floats; })};
}

// Those, and the call that they were last seen to make.
std::vector<Frame> anchored_with_bridge(Scene& scene) {
  const std::span<const Frame> below = anchored(scene.frames());
  std::vector<Frame> frames(below.begin(), below.end());
  if (below.size() < scene.frames().size())
    frames.push_back(frame_returning_to(scene.thread().bridging_site));
  return frames;
}

// The next gap may come before any return. Then the returns after that one speak for this one too.
Join join_by_later_returns(Scene& scene, const Sighting& first) {
  const std::vector<Frame> old = anchored_with_bridge(scene);
  std::optional<size_t> next = first.after_next_gap;
  for (size_t ahead = 0; next && ahead < kMostGapsAhead; ++ahead) {
    const Sighting& sighting = scene.hindsight().sightings[*next];
    if (const auto found = join(old, frames_of(scene, sighting), sighting.site)) {
      scene.thread().bridging_site = old[found->matched].return_site;
      return {found->matched, 0};
    }
    next = sighting.after_next_gap;
  }
  return {};
}

// Code that we lack was called like any other, so its callers stand unless something shows more.
Join join_around_missing_code(Scene& scene, std::span<const Frame> fresh, SiteId site) {
  const std::vector<Frame>& old = scene.frames();
  scene.thread().bridging_site = kNoSite;
  for (size_t i = old.size(); i-- > 0;) {
    if (old[i].function != fresh.front().function) continue;
    const bool is_new_call = fresh.size() == 1 && scene.site(site).is_entry;
    return is_new_call ? Join{i, 0} : Join{i + 1, 1};
  }
  size_t kept = anchored(old).size();
  while (kept > 0 && scene.role_of(old[kept - 1].function) == Role::kMissing) --kept;
  return {kept, 0};
}

// Chooses how many frames stay, and the frames to open above them when the trace resumes.
size_t plan_rejoin(Scene& scene, GapKind cause) {
  const Sighting* sighting = scene.hindsight().find_sighting(scene.position());
  if (sighting == nullptr) return 0;
  std::vector<Frame> fresh = frames_of(scene, *sighting);
  std::optional<Join> found = join(scene.frames(), fresh, sighting->site);
  if (!found && scene.thread().bridging_site != kNoSite)
    found = join(anchored_with_bridge(scene), fresh, sighting->site);
  const bool is_proved = found.has_value();
  if (!found) {
    found = cause == GapKind::kMissingCode || cause == GapKind::kFiltered
                ? join_around_missing_code(scene, fresh, sighting->site)
                : join_by_later_returns(scene, *sighting);
  }
  const auto [kept, covered, matched] = *found;
  if (!is_proved && kept > 0 && covered == 0) fresh.front().floats = fresh.front().is_guess = true;
  fresh.erase(fresh.begin(),
              fresh.begin() + static_cast<ptrdiff_t>(std::min(covered, fresh.size())));
  scene.thread().frames_after_gap = std::move(fresh);
  return kept;
}

}  // namespace

void on_gap(Scene& scene, GapKind cause) {
  ThreadState& thread = scene.thread();
  const bool was_in_gap = thread.phase == ThreadState::Phase::kInGap;
  if (!was_in_gap || cause != thread.gap_cause) scene.write_gap(cause);
  thread.gap_cause = cause;
  if (was_in_gap) return;
  if (thread.phase == ThreadState::Phase::kForked) thread.stack = {};
  thread.phase = ThreadState::Phase::kInGap;
  thread.gap_position = scene.position();
  thread.frames_before_transaction.reset();
  thread.frames_after_gap.clear();

  if (scene.notes() != nullptr) {
    thread.sighting_before_gap.reset();
    if (thread.stack.revealing) thread.sighting_before_gap = thread.stack.revealing->sighting;
    thread.stack = {};
    return;
  }
  if (scene.frames().empty()) return;
  scene.exit_to(plan_rejoin(scene, cause), ViaKind::kGap);
  // A match proves the call site, but not that it is the same call.
  for (auto frame = scene.frames().rbegin(); frame != scene.frames().rend() && !frame->spans_gap;
       ++frame) {
    frame->is_guess = frame->spans_gap = true;
  }
}

void on_start_after_gap(Scene& scene, const Transfer& start) {
  ThreadState& thread = scene.thread();
  thread.phase = ThreadState::Phase::kRunning;
  // A filter turns the trace on at the very branch into its range.
  const bool is_called = thread.gap_cause == GapKind::kFiltered && scene.site(start.to).is_entry;
  const ViaKind innermost = is_called ? ViaKind::kCall : ViaKind::kInferred;
  if (scene.frames().empty()) {
    infer_stack(scene, start.to, thread.gap_position, innermost);
  } else {
    enter_unseen(scene, thread.frames_after_gap, innermost);
  }
  if (Hindsight* notes = scene.notes(); notes != nullptr && thread.sighting_before_gap) {
    notes->sightings[*thread.sighting_before_gap].after_next_gap = notes->sightings.size() - 1;
  }
}

}  // namespace pt2calls
