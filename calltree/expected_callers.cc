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
  TheorySearch(LaterFacts& facts, const CodeTables& code, const CallHabits& habits, size_t gaps)
      : facts_(facts),
        code_(code),
        habits_(habits),
        limits_{.fits = std::clamp<size_t>(kTheoriesInAll / (gaps + 1), 1, kMostTheories),
                .steps = std::clamp<size_t>(kStepsInAll / (gaps + 1), kFewestSteps, kMostSteps)},
        frames_(facts.pages()),
        choices_(facts.pages()) {}

  void cross_gap(const GapBridger::NearSide& before, std::span<const Frame> open, StartId after) {
    Theories earlier = theories_at_gap(before, open);
    Theories& later = theories_[after];
    SearchLimits limits = limits_;
    limits.steps += kStepsPerCaller * facts_.count_callers(after);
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
  // These bound the work: a recording with very many gaps has fewer theories and steps at each.
  static constexpr size_t kMostTheories = 128;
  static constexpr size_t kTheoriesInAll = 400'000;
  static constexpr size_t kStepsInAll = 200'000'000;
  static constexpr size_t kFewestSteps = 1'000;
  static constexpr size_t kMostSteps = 1'000'000;
  static constexpr size_t kStepsPerCaller = 8;

  uint32_t add_choice(const Choice& choice) {
    choices_.push_back(choice);
    return static_cast<uint32_t>(choices_.size() - 1);
  }

  // Each theory ends with the outermost frame that was seen since the last gap. This adds the calls
  // that it has made since then.
  Theories theories_at_gap(const GapBridger::NearSide& before, std::span<const Frame> open) {
    auto known = before.start ? theories_.extract(*before.start) : decltype(theories_)::node_type();
    Theories theories = known ? std::move(known.mapped()) : Theories{{{}}, {kNoChoice}};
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
          // It has been charged for all instructions up to the gap, and so for those of its
          // callees.
          frame = frames_[theory.innermost];
          theory.bits += grow_older(frame, -static_cast<double>(before.at - until));
        } else {
          grow_older(frame, static_cast<double>(until - std::min(until, frame.since)));
        }
        frame.function = open[index].function;
        theory.innermost = frames_.add(frame);
      }
    }
    return theories;
  }

  Bridge bridge_of(const StackAlignment& fit, const StackTheory& theory, StartId after) const {
    Bridge bridge{.kept = fit.kept};
    if (fit.begun <= facts_.count_callers(after)) bridge.begun = fit.begun;
    SupposedFrameId id = theory.innermost;
    for (uint32_t left = bridge.kept ? fit.ended : 0; left > 0; --left) {
      const SupposedFrame ended = frames_[id];
      if (ended.function == fit.kept->function && ended.since == fit.kept->since)
        ++bridge.kept->ended_twins;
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
    sample.push_back({frame.function, static_cast<double>(gap - frame.opened_at)});
  return sample;
}

std::vector<CallHabits::SampledFrame> sample_after(const UnknownStackStart& start,
                                                   const CodeTables& code) {
  std::vector<CallHabits::SampledFrame> sample;
  const auto add = [&](const RevealedCaller& frame) {
    sample.push_back(
        {code.sites[frame.site].function, static_cast<double>(frame.open_until - start.begins_at)});
  };
  add({.site = start.site, .open_until = start.open_until});
  std::ranges::for_each(start.callers, add);
  return sample;
}

}  // namespace

GapBridger::NearSide GapBridger::note_frames(std::optional<StartId> start,
                                             std::span<const Frame> frames, ThreadProgress at) {
  for (const Frame& frame : frames) frames_.push_back(frame);
  return {start, frames_.size() - frames.size(), frames_.size(), at};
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
  for (const Gap gap : gaps_) {
    if (gaps_.size() < kFewestSamples) break;
    load_frames(gap.before);
    habits.learn(sample_before(gap.before.at, open));
    habits.learn(sample_after(facts.start(gap.after), code));
  }
  TheorySearch search(facts, code, habits, gaps_.size());
  for (const Gap gap : gaps_) {
    load_frames(gap.before);
    search.cross_gap(gap.before, open, gap.after);
  }
  search.adopt_best_theories();
}

}  // namespace pt2calls
