// Frames outlast a gap, as guesses, unless the trace after it contradicts them.
//
//   before the gap              main > a > b
//   start in the middle of c    main > a > c: b has ended in the gap, and main and a are guesses,
//   return into a               because a later returns to the very address
//   return into main            at which the old frame of a would have
//
// stack_alignment.cc and expected_callers.cc decide which frames those are.

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "calltree/later_facts.h"
#include "calltree/rules.h"

namespace pt2calls {
namespace {

// Chooses how many frames stay, and the frames to open above them when the trace resumes.
size_t plan_rejoin(StackBuilder& stacks, const UnknownStackStart& start) {
  const auto [kept, begun] = start.bridge;
  if (!kept) return 0;
  std::vector<Frame>& fresh = stacks.thread().frames_after_gap;
  fresh = begun ? frames_of(stacks, start.site, std::span(start.callers).first(*begun))
                : frames_of(stacks, start.site, start.callers, start.expected_callers);
  if (!begun && !start.expects_kept_frame) {
    fresh.front().has_unknown_caller = fresh.front().is_guess = true;
    fresh.insert(fresh.begin(), {.function = kept->function, .since = stacks.position()});
  }
  const std::vector<Frame>& frames = stacks.frames();
  if (const std::optional<size_t> index = find_kept_frame(stacks, *kept)) {
    fresh.erase(fresh.begin());
    return *index + 1;
  }
  // The frame is not there, since the join's rules have closed it. It is opened again, because the
  // bridges of later gaps may name it too.
  fresh.front().has_unknown_caller = fresh.front().is_guess = true;
  const auto is_older = [&](const Frame& frame) { return frame.opened_at < kept->since; };
  return std::ranges::find_if_not(frames, is_older) - frames.begin();
}

// Estimates how many instructions ran in the gap, in code that could have changed the known frames.
// Only the order of magnitude matters.
uint64_t estimate_lost_insns(StackBuilder& stacks, const Transfer& start) {
  constexpr uint64_t kInsnsPerNs = 2;
  constexpr uint64_t kFewestLostInsns = 200;
  constexpr uint64_t kLostInsnsIfUndated = 10'000;
  const ThreadState& thread = stacks.thread();
  if (thread.gap_cause == GapKind::kMissingCode) return kFewestLostInsns;
  if (thread.gap_time == PerfTime{}) return kLostInsnsIfUndated;
  const PerfTime idle_until =
      thread.gap_time + (stacks.off_cpu_ns() - thread.off_cpu_ns_before_gap);
  return kFewestLostInsns + (kInsnsPerNs * (start.time - std::min(start.time, idle_until)));
}

}  // namespace

std::optional<size_t> find_kept_frame(StackBuilder& stacks, KeptFrame kept) {
  const std::vector<Frame>& frames = stacks.frames();
  std::optional<size_t> found;
  for (size_t index = frames.size(); index-- > 0;) {
    if (frames[index].function != kept.function) continue;
    found = index;
    if (frames[index].opened_at < kept.since) break;
    if (frames[index].opened_at == kept.since && kept.ended_twins-- == 0) break;
  }
  return found;
}

Verdict on_gap(StackBuilder& stacks, const Transfer& gap) {
  ThreadState& thread = stacks.thread();
  const bool was_in_gap = thread.phase == ThreadState::Phase::kInGap;
  const bool was_in_missing_code = thread.phase == ThreadState::Phase::kInMissingCode;
  const std::vector<Frame>& frames = stacks.frames();
  if (gap.is_lost_at_return() && thread.phase == ThreadState::Phase::kRunning && !frames.empty())
    lose_return_in_missing_code(stacks);
  if (!(was_in_gap || was_in_missing_code) || gap.cause != thread.gap_cause)
    stacks.write_gap(gap.cause);
  thread.gap_cause = gap.cause;
  thread.is_guessing = false;
  const bool may_keep_stack = gap.cause == GapKind::kMissingCode;
  if (was_in_gap || (may_keep_stack && (was_in_missing_code || wait_in_missing_code(stacks))))
    return {};
  // Frames in missing code end here: its function bounds are unknown, and its return is not seen.
  while (!frames.empty() && stacks.role_of(frames.back().function) == Role::kMissing)
    stacks.exit(ViaKind::kGap);
  thread.phase = ThreadState::Phase::kInGap;
  thread.gap_position = stacks.position();
  thread.gap_time = gap.time;
  thread.off_cpu_ns_before_gap = stacks.off_cpu_ns();
  thread.frames_before_transaction.reset();
  thread.frames_after_gap.clear();
  return {Verdict::Kind::kGapBegan};
}

Verdict on_gap_end(StackBuilder& stacks, const Transfer& start) {
  stacks.thread().phase = ThreadState::Phase::kRunning;
  stacks.thread().lost_insns += estimate_lost_insns(stacks, start);
  return {Verdict::Kind::kGapEnded};
}

std::array<Transfer, 2> hole_before(StackBuilder& stacks, const Transfer& arrival, GapKind cause) {
  // The way out of missing code is a guess, and it may turn out wrong only now.
  if (stacks.thread().has_guessed || stacks.thread().has_missed_code) cause = GapKind::kMissingCode;
  return {{{.kind = TransferKind::kGap, .cause = cause},
           {.to = arrival.to, .function = arrival.function, .kind = TransferKind::kStart}}};
}

void close_frames_at_gap(StackBuilder& stacks, const LaterFactsOnDemand& facts) {
  if (stacks.frames().empty()) return;
  const UnknownStackStart* start = facts().start_after(stacks.position());
  if (start != nullptr && !is_in_kernel(stacks.site(start->site).address))
    stacks.exit_to(count_user_frames(stacks, stacks.frames()), ViaKind::kGap);
  stacks.exit_to(start == nullptr ? 0 : plan_rejoin(stacks, *start), ViaKind::kGap);
  mark_frames_across_gap(stacks);
}

// A match proves the call site, but not that it is the same call.
void mark_frames_across_gap(StackBuilder& stacks) {
  for (auto frame = stacks.frames().rbegin(); frame != stacks.frames().rend() && !frame->spans_gap;
       ++frame) {
    frame->is_guess = frame->spans_gap = true;
  }
}

void open_frames_after_gap(StackBuilder& stacks, const LaterFactsOnDemand& facts,
                           const Transfer& start) {
  ThreadState& thread = stacks.thread();
  // The look-ahead had other frames at the gap, and so may have estimated its length otherwise.
  if (const UnknownStackStart* known = facts().start_after(thread.gap_position))
    thread.lost_insns += known->begins_at - stacks.progress();
  // A filter turns the trace on at the very branch into its range.
  const bool is_called =
      (thread.gap_cause == GapKind::kFiltered || stacks.code().has_address_filter) &&
      stacks.site(start.to).is_entry;
  const ViaKind innermost = is_called ? ViaKind::kCall : ViaKind::kInferred;
  if (stacks.frames().empty()) {
    infer_stack(stacks, facts(), start.to, thread.gap_position, innermost);
  } else {
    enter_unseen(stacks, thread.frames_after_gap, innermost);
  }
}

}  // namespace pt2calls
