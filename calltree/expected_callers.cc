// The returns before the next gap show only the inner frames at a start. The outer ones show later,
// perhaps many gaps on, and are then handed back to the start at which they should be opened.
//
//   start in c, return into b, gap       expects main and a, because b is open after the gap too
//   start in b, return into a, gap
//   start in a, return into main
//
// In a recursion several fits across a gap are possible, and the return that rules one out may lie
// many gaps further on. So a few theories of the stack are carried along, and the one that has been
// the least surprising by the end of the thread wins.

#include "calltree/expected_callers.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <vector>

#include "calltree/stack_alignment.h"

namespace pt2calls {
namespace {

constexpr uint32_t kNoChoice = ~uint32_t{0};
constexpr size_t kStepsForFrame = 4;

// Each theory has to take in every frame that is seen at the edge of a gap. So there are only as
// many as keep that work small beside the work of decoding.
SearchLimits limits_for(size_t gaps, uint64_t frames, uint64_t insns) {
  constexpr uint64_t kInsnsForFrame = 40;
  constexpr uint64_t kMostTheories = 128;
  constexpr uint64_t kStepsToMatchInAll = 200'000'000;
  constexpr uint64_t kFewestSteps = 1'000;
  // The search runs on one thread, so with more gaps than this it has to do with less.
  constexpr uint64_t kGapsWithMostWork = 3'000;
  const uint64_t most_work = 8'000'000 * kGapsWithMostWork / std::max(gaps, kGapsWithMostWork);
  const uint64_t work = std::max<uint64_t>(std::min(insns / kInsnsForFrame, most_work), 200'000);
  return {.fits = std::clamp<uint64_t>(work / (frames + 1), 1, kMostTheories),
          .steps = std::max(kFewestSteps, kStepsForFrame * work / (gaps + 1)),
          .steps_to_match = kStepsToMatchInAll / (gaps + 1)};
}

// One thing that a theory says about a start.
struct Choice {
  StartId start{};
  uint32_t earlier = kNoChoice;  // The same theory's previous choice.
  std::optional<RevealedFrames> revealed;
  Bridge bridge;  // If it reveals none.
};

// The theories of one stack, best first.
struct Theories {
  std::vector<StackTheory> stacks;
  std::vector<uint32_t> last_choices;
};

class TheorySearch {
 public:
  TheorySearch(LaterFacts& facts, const CodeTables& code, const CallHabits& habits,
               SearchLimits limits)
      : facts_(facts),
        code_(code),
        habits_(habits),
        limits_(limits),
        frames_(facts.pages()),
        choices_(facts.pages()) {}

  void cross_gap(const GapBridger::NearSide& before, const std::vector<Frame>& open,
                 StartId after) {
    Theories earlier = theories_at_gap(before, open);
    Theories& later = theories_[after];
    SearchLimits limits = limits_;
    limits.steps += kStepsForFrame * limits.fits * facts_.count_callers(after);
    const std::vector<StackAlignment> fits =
        align_stacks(earlier.stacks, frames_, before.at, after, facts_, code_, habits_, limits);
    for (const StackAlignment& fit : fits) {
      uint32_t choice = add_choice({.start = after,
                                    .earlier = earlier.last_choices[fit.theory],
                                    .bridge = bridge_of(fit, earlier.stacks[fit.theory], after)});
      for (const RevealedFrames& revealed : fit.revealed)
        choice = add_choice({.start = after, .earlier = choice, .revealed = revealed});
      later.stacks.push_back({fit.bits - fits.front().bits, frames_.add(fit.outermost)});
      later.last_choices.push_back(choice);
    }
  }

  void adopt_best_theories() {
    for (const auto& [last_start, theories] : theories_) {
      for (uint32_t index = theories.last_choices.front(); index != kNoChoice;) {
        const Choice choice = choices_[index];
        if (choice.revealed) {
          hand_back(choice.start, *choice.revealed);
        } else {
          facts_.set_bridge(choice.start, choice.bridge);
        }
        index = choice.earlier;
      }
    }
  }

 private:
  uint32_t add_choice(const Choice& choice) {
    choices_.push_back(choice);
    return static_cast<uint32_t>(choices_.size() - 1);
  }

  // A forked child may have returned to more of the start's callers than the thread itself has.
  // They are still open in the thread, so this puts them below its own frames.
  void add_callers_from_child(StartId id, size_t own_callers, std::vector<Frame>& open) const {
    const UnknownStackStart& start = facts_.start(id);
    std::vector<Frame> callers;
    SiteId return_site = kNoSite;
    for (size_t index = start.callers.size(); index-- > own_callers;) {
      const RevealedCaller& caller = start.callers[index];
      callers.push_back({.function = code_.sites[caller.site].function,
                         .return_site = return_site,
                         .opened_at = start.begins_at});
      return_site = caller.by_return ? caller.site : kNoSite;
    }
    if (callers.empty()) return;
    open.front().return_site = return_site;
    open.insert(open.begin(), callers.begin(), callers.end());
  }

  // Each theory ends with the outermost frame that was seen since the last gap. This adds the calls
  // that it has made since then.
  Theories theories_at_gap(const GapBridger::NearSide& before, std::vector<Frame> open) {
    auto known = before.start ? theories_.extract(*before.start) : decltype(theories_)::node_type();
    Theories theories = known ? std::move(known.mapped()) : Theories{{{}}, {kNoChoice}};
    if (before.start && !open.empty()) add_callers_from_child(*before.start, before.callers, open);
    for (StackTheory& theory : theories.stacks) {
      for (size_t index = 0; index < open.size(); ++index) {
        const ThreadProgress until =
            index + 1 < open.size() ? open[index + 1].opened_at : before.at;
        SupposedFrame frame{.return_site = open[index].return_site,
                            .outer = theory.innermost,
                            .found_at = index == 0 ? before.start : std::nullopt,
                            .is_outermost = open[index].is_outermost,
                            .since = open[index].opened_at};
        if (index == 0 && known) {
          // The fit took all instructions up to the gap for its own, but the last are its callee's.
          frame = frames_[theory.innermost];
          theory.bits += grow_older(frame, -insns_between(until, before.at));
        } else {
          grow_older(frame, insns_between(frame.since, until));
        }
        frame.function = open[index].function;
        theory.innermost = frames_.add(frame);
      }
    }
    return theories;
  }

  [[nodiscard]] Bridge bridge_of(const StackAlignment& fit, const StackTheory& theory,
                                 StartId after) const {
    Bridge bridge;
    if (fit.begun <= facts_.count_callers(after)) bridge.begun = fit.begun;
    if (!fit.kept) return bridge;
    KeptFrame& kept = bridge.kept.emplace(*fit.kept);
    SupposedFrameId id = theory.innermost;
    for (uint32_t left = fit.ended; left > 0; --left) {
      const SupposedFrame ended = frames_[id];
      if (ended.function == kept.function && ended.since == kept.since) ++kept.ended_twins;
      id = ended.outer;
    }
    return bridge;
  }

  // The choices are read from the last to the first, so a start gets its outermost caller first.
  void hand_back(StartId seen_at, const RevealedFrames& revealed) {
    const UnknownStackStart& start = facts_.start(seen_at);
    for (uint32_t index = revealed.last + 1; index-- > revealed.first;) {
      RevealedCaller caller = index == 0 ? RevealedCaller{start.site} : start.callers[index - 1];
      if (index == revealed.first && revealed.first_is_distant)
        caller = {.site = caller.site, .by_return = false, .by_unwinding = true};
      facts_.add_expected_caller(revealed.found_at, caller,
                                 index == revealed.last && revealed.last_is_kept);
    }
  }

  LaterFacts& facts_;
  const CodeTables& code_;
  const CallHabits& habits_;
  SearchLimits limits_;
  SupposedFrames frames_;
  PagedVector<Choice> choices_;
  std::map<StartId, Theories> theories_;  // At each stack's latest start so far.
};

std::vector<CallHabits::SampledFrame> sample_before(ThreadProgress gap,
                                                    std::span<const Frame> open) {
  std::vector<CallHabits::SampledFrame> sample;
  for (const Frame& frame : std::views::reverse(open))
    sample.push_back({frame.function, insns_between(frame.opened_at, gap)});
  return sample;
}

std::vector<CallHabits::SampledFrame> sample_after(const UnknownStackStart& start,
                                                   const CodeTables& code) {
  std::vector<CallHabits::SampledFrame> sample;
  const auto add = [&](const RevealedCaller& frame) {
    sample.push_back(
        {code.sites[frame.site].function, insns_between(start.begins_at, frame.open_until)});
  };
  add({.site = start.site, .open_until = start.open_until});
  std::ranges::for_each(start.callers, add);
  return sample;
}

}  // namespace

GapBridger::NearSide GapBridger::note_frames(std::optional<StartId> start, size_t callers,
                                             std::span<const Frame> frames, ThreadProgress at) {
  for (const Frame& frame : frames) frames_.push_back(frame);
  return {start, callers, frames_.size() - frames.size(), frames_.size(), at};
}

void GapBridger::bridge_all(LaterFacts& facts, const CodeTables& code,
                            CodeFacts& code_facts) const {
  std::vector<Frame> open;
  const auto load_frames = [&](const NearSide& side) {
    open.clear();
    for (size_t i = side.first_frame; i < side.end_frame; ++i) open.push_back(frames_[i]);
  };
  CallHabits habits(code_facts);
  // With few gaps, the samples would be mostly the very calls that are in question.
  constexpr size_t kFewestSamples = 32;
  uint64_t frames = frames_.size();
  double insns = 0;
  for (const Gap gap : gaps_) {
    frames += 1 + facts.count_callers(gap.after);
    if (gap.before.start)
      insns += insns_between(facts.beginning_of(*gap.before.start), gap.before.at);
    if (gaps_.size() < kFewestSamples) continue;
    load_frames(gap.before);
    habits.learn(sample_before(gap.before.at, open));
    habits.learn(sample_after(facts.start(gap.after), code));
  }
  TheorySearch search(facts, code, habits,
                      limits_for(gaps_.size(), frames, static_cast<uint64_t>(insns)));
  for (const Gap gap : gaps_) {
    load_frames(gap.before);
    search.cross_gap(gap.before, open, gap.after);
  }
  search.adopt_best_theories();
}

}  // namespace pt2calls
