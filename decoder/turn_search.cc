// With few time stamps, the sideband gives the order of the threads on a CPU, but not at which of
// the visits to the kernel one took over from another. The addresses at which runs stop and start
// can settle that.
//
//   turns   A, B, A
//   runs    ... stops in read | starts after read, stops in sleep | starts after write ...
//
// The first visit need not be a switch, but the second must be: A cannot go on after write. So B
// does, and A's next turn has to begin after sleep. A choice can prove wrong many runs later, so
// the search keeps the best few assignments of runs to turns, which it calls stories.

#include "decoder/turn_search.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cmath>

namespace pt2calls {
namespace {

// The cost that each of these events adds to a story. The cheapest story wins.
constexpr double kRestartedSystemCall = 1;
constexpr double kSignal = 3;
constexpr double kTurnWithoutUserCode = 4;
constexpr double kCoincidence = 10;
constexpr double kContradiction = 100;

constexpr size_t kMostStories = 32;
constexpr size_t kMostTurnsAhead = 8;
constexpr size_t kNoStep = ~size_t{0};

double cost_of_going_on(const RunOutline& stop, const RunOutline& run) {
  if (stop.next == kNoSite || run.start == kNoSite || stop.ends_with_sigreturn) return 0;
  if (run.start == stop.next) return 0;
  if (run.start == stop.system_call) return kRestartedSystemCall;
  return run.starts_at_entry ? kSignal : kContradiction;
}

class TurnSearch {
 public:
  TurnSearch(std::span<const RunOutline> runs, std::span<const Slice> turns,
             const std::function<bool(size_t, size_t)>& has_code)
      : runs_(runs), turns_(turns), has_code_(has_code), insns_per_ns_(mean_pace()) {}

  std::vector<size_t> search() {
    std::vector<Story> stories{{.turn = runs_.front().first_turn}};
    for (size_t run = 0; run < runs_.size(); ++run) {
      std::vector<Story> longer;
      for (const Story& story : stories) extend(story, run, longer);
      stories = best_of(std::move(longer));
    }
    std::vector<size_t> chosen;
    for (size_t step = stories.front().step; step != kNoStep; step = steps_[step].before)
      chosen.push_back(steps_[step].turn);
    std::ranges::reverse(chosen);
    return chosen;
  }

 private:
  struct LastRun {
    ThreadId thread{};
    const RunOutline* run = nullptr;
  };
  struct Story {
    double cost = 0;
    size_t turn = 0;
    uint64_t insns_in_turn = 0;
    size_t step = kNoStep;
    absl::InlinedVector<LastRun, 8> last_runs;  // Of the threads that have stayed on this CPU.
  };
  struct Step {
    size_t turn = 0;
    size_t before = kNoStep;
  };

  // Instructions per nanosecond, using the length of the turns that the runs cover completely.
  [[nodiscard]] double mean_pace() const {
    double ns = 1;
    for (size_t turn = runs_.front().first_turn + 1; turn < runs_.back().last_turn; ++turn)
      ns += static_cast<double>(turns_[turn].until - turns_[turn].from);
    double insns = 0;
    for (const RunOutline& run : runs_) insns += run.insns;
    return insns / ns;
  }

  // Where the addresses allow several stories, the longer turn should get more instructions.
  [[nodiscard]] double cost_of_pace(const Story& story) const {
    constexpr double kNegligibleInsns = 1000;
    const Slice& turn = turns_[story.turn];
    if (story.turn == runs_.front().first_turn) return 0;
    const double expected = insns_per_ns_ * static_cast<double>(turn.until - turn.from);
    return std::abs(std::log((static_cast<double>(story.insns_in_turn) + kNegligibleInsns) /
                             (expected + kNegligibleInsns)));
  }

  [[nodiscard]] double cost_of_start(const Story& story, size_t index) const {
    const RunOutline& run = runs_[index];
    const Slice& turn = turns_[story.turn];
    const auto own = std::ranges::find(story.last_runs, turn.thread, &LastRun::thread);
    if (own != story.last_runs.end()) return cost_of_going_on(*own->run, run);
    if (index == 0) return 0;
    if (turn.is_first_of_thread != run.starts_after_clone) return kCoincidence;
    const RunOutline& before = runs_[index - 1];
    return before.system_call == kNoSite && before.next == run.start ? kCoincidence : 0;
  }

  void move_to_next_turn(Story& story) const {
    const Slice& turn = turns_[++story.turn];
    story.insns_in_turn = 0;
    const auto own = std::ranges::find(story.last_runs, turn.thread, &LastRun::thread);
    if (own != story.last_runs.end() && !turn.follows_turn_on_same_cpu) story.last_runs.erase(own);
  }

  void extend(Story story, size_t index, std::vector<Story>& longer) const {
    const RunOutline& run = runs_[index];
    const bool follows_loss = index == 0 || runs_[index - 1].next == kNoSite;
    const size_t present_turn = story.turn;
    const size_t last =
        std::min(run.last_turn, std::max(present_turn, run.first_turn) + kMostTurnsAhead);
    for (;; move_to_next_turn(story)) {
      if (story.turn >= run.first_turn) add_run(story, index, longer);
      if (story.turn >= last) break;
      if (follows_loss) {
        story.last_runs.clear();
      } else {
        story.cost += story.turn == present_turn ? cost_of_pace(story) : kTurnWithoutUserCode;
      }
    }
  }

  void add_run(Story story, size_t index, std::vector<Story>& longer) const {
    story.cost += cost_of_start(story, index) + (has_code_(index, story.turn) ? 0 : kContradiction);
    story.insns_in_turn += runs_[index].insns;
    const ThreadId thread = turns_[story.turn].thread;
    const auto own = std::ranges::lower_bound(story.last_runs, thread, {}, &LastRun::thread);
    if (own != story.last_runs.end() && own->thread == thread) {
      own->run = &runs_[index];
    } else {
      story.last_runs.insert(own, {thread, &runs_[index]});
    }
    longer.push_back(std::move(story));
  }

  static bool have_same_future(const Story& a, const Story& b) {
    const auto stop_of = [](const LastRun& last) { return std::pair(last.thread, last.run->next); };
    return a.turn == b.turn && a.insns_in_turn == b.insns_in_turn &&
           std::ranges::equal(a.last_runs, b.last_runs, {}, stop_of, stop_of);
  }

  std::vector<Story> best_of(std::vector<Story> stories) {
    std::ranges::stable_sort(stories, {}, &Story::cost);
    const double hopeless = stories.front().cost + kContradiction;
    std::vector<Story> best;
    for (Story& story : stories) {
      if (best.size() == kMostStories || story.cost >= hopeless) break;
      if (std::ranges::any_of(best, [&](const Story& one) { return have_same_future(one, story); }))
        continue;
      steps_.push_back({story.turn, story.step});
      story.step = steps_.size() - 1;
      best.push_back(std::move(story));
    }
    return best;
  }

  std::span<const RunOutline> runs_;
  std::span<const Slice> turns_;
  const std::function<bool(size_t, size_t)>& has_code_;
  double insns_per_ns_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<size_t> assign_runs_to_turns(
    std::span<const RunOutline> runs, std::span<const Slice> turns,
    const std::function<bool(size_t run, size_t turn)>& has_code) {
  return TurnSearch(runs, turns, has_code).search();
}

}  // namespace pt2calls
