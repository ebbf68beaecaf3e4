#include "pipeline/patch_solver.h"

#include <algorithm>
#include <deque>
#include <set>

namespace pt2calls {
namespace {

// Wrong code shows late: this many sleds before a conflict are suspects.
constexpr size_t kSuspects = 12;
// Guesses are compared by their conflicts in this much trace.
constexpr uint64_t kTrialNs = 200'000;
constexpr uint64_t kMostTrialTransfers = 200'000;
constexpr int kMostFailures = 8;

struct Crossing {
  EditionId edition{};
  uint32_t function = 0;
  PerfTime time;
};

struct Fit {
  uint64_t conflicts = 0;
  PerfTime first_conflict = PerfTime::max();
  std::deque<Crossing> suspects;  // Before the first conflict, the latest first.

  [[nodiscard]] bool is_better_than(const Fit& other) const {
    return std::pair(conflicts, other.first_conflict) < std::pair(other.conflicts, first_conflict);
  }
};

// Counts the places in a period at which the trace contradicts the code.
class ConflictCounter final : public TransferSink {
 public:
  struct Done {};
  using Visitor = std::function<void(Crossing)>;

  // With `on_settled` it stops at the first conflict, and reports the sleds well before that.
  ConflictCounter(Symbolizer& symbolizer, PerfTime from, PerfTime until, Visitor on_settled)
      : symbolizer_(symbolizer), from_(from), until_(until), on_settled_(std::move(on_settled)) {}

  void consume(const Stretch& stretch) override {
    ThreadState& thread = threads_[stretch.thread];
    for (const Transfer& transfer : stretch.transfers) {
      if (transfer.time > until_ || (fit.conflicts > 0 && ++since_conflict_ > kMostTrialTransfers))
        throw Done{};
      if (transfer.kind == TransferKind::kMarker) note_sled(transfer, thread);
      if (!is_conflict(transfer, thread) || transfer.time < from_ || thread.recent.empty())
        continue;
      if (fit.conflicts++ > 0) continue;
      fit.first_conflict = transfer.time;
      fit.suspects = thread.recent;
      if (on_settled_) throw Done{};
    }
  }

  Fit fit;

 private:
  struct ThreadState {
    std::deque<Crossing> recent;
    int trampolines = 0;    // That it is inside.
    bool is_known = false;  // Whether that count is.
  };

  void note_sled(const Transfer& marker, ThreadState& thread) {
    const LinkAddress address = symbolizer_.tables().sites[marker.to].address;
    thread.recent.push_front({marker.edition,
                              symbolizer_.image_of(marker.to).sleds().sled_at(address)->function,
                              marker.time});
    thread.is_known = true;
    if (thread.recent.size() <= kSuspects) return;
    if (on_settled_) on_settled_(thread.recent.back());
    thread.recent.pop_back();
  }

  // A wrong walk can fall back into step inside the logger, so that is checked too.
  bool is_conflict(const Transfer& transfer, ThreadState& thread) {
    if (transfer.kind == TransferKind::kGap) {
      thread = {std::move(thread.recent)};
      return transfer.cause == GapCause::kMismatch;
    }
    if (transfer.kind > TransferKind::kIndirectJump) return false;
    const CodeTables& code = symbolizer_.tables();
    const auto is_trampoline = [&](FunctionId function) {
      return code.functions[function].role == Role::kTrampoline;
    };
    if (transfer.kind != TransferKind::kReturn) {
      thread.trampolines += is_trampoline(transfer.function) ? 1 : 0;
      return false;
    }
    if (is_trampoline(code.sites[transfer.from].function) && thread.trampolines > 0)
      --thread.trampolines;
    return thread.is_known && thread.trampolines == 0 && is_trampoline(transfer.function);
  }

  Symbolizer& symbolizer_;
  PerfTime from_;
  PerfTime until_;
  Visitor on_settled_;
  PerId<ThreadId, ThreadState> threads_;
  uint64_t since_conflict_ = 0;
};

class Solver {
 public:
  Solver(const Recording& recording, Symbolizer& symbolizer, DecodeOptions options,
         const PatchHint& hint)
      : recording_(recording),
        editions_(recording.timeline.editions()),
        symbolizer_(symbolizer),
        options_(std::move(options)),
        hint_(hint) {
    options_.reports_markers = options_.keeps_doubtful_transfers = true;
  }

  PatchedSleds solve() {
    if (std::ranges::none_of(editions_,
                             [&](const Edition& edition) { return may_be_patched(edition); }))
      return {};
    PerfTime from;
    for (int failures = 0; failures < kMostFailures;) {
      Fit found = try_out(chosen_, from, PerfTime::max(), [&](Crossing crossing) {
        settled_[crossing.edition].insert(crossing.function);
      });
      if (found.conflicts == 0) break;
      // The next rewrite may need other answers.
      const auto next =
          std::ranges::upper_bound(editions_, found.first_conflict, {}, &Edition::since);
      const PerfTime until = std::min(found.first_conflict + kTrialNs,
                                      next == editions_.end() ? PerfTime::max() : next->since);
      // What ran before the last rewrite is not to blame. A guess is tried on all that it changes.
      const PerfTime rewritten = std::prev(next)->since;
      std::erase_if(found.suspects, [&](const Crossing& sled) { return sled.time < rewritten; });
      const PerfTime earliest = found.suspects.empty() ? rewritten : found.suspects.back().time;
      // Times depend a little on the guess.
      from = std::max({from, rewritten, earliest - std::min(earliest.value, kTrialNs / 10)});
      if (!improve(found.suspects, from, until)) {
        ++failures;
        from = until + 1;
      }
    }
    return with_inheritance(chosen_);
  }

 private:
  // An edition that nothing was chosen for is as the one before it.
  [[nodiscard]] PatchedSleds with_inheritance(PatchedSleds patched) const {
    for (uint32_t id = 0; id < editions_.size(); ++id) {
      const std::optional<EditionId> previous = editions_[id].previous;
      if (previous && patched.functions.contains(*previous))
        patched.functions.try_emplace(EditionId{id}, patched.functions.at(*previous));
    }
    return patched;
  }

  Fit try_out(const PatchedSleds& guess, PerfTime from, PerfTime until,
              ConflictCounter::Visitor on_settled = {}) {
    options_.patched = with_inheritance(guess);
    options_.from = from;
    ConflictCounter counter(symbolizer_, from, until, std::move(on_settled));
    try {
      decode(recording_, symbolizer_, options_, counter);
    } catch (const ConflictCounter::Done&) {
      return counter.fit;
    }
    return counter.fit;
  }

  using Choice = std::function<bool(Crossing, bool is_patched)>;

  // The present answer, with each function of these editions changed as `choose` says.
  PatchedSleds changed(const std::set<EditionId>& editions, const Choice& choose) {
    PatchedSleds guess = chosen_;
    PatchedSleds present = with_inheritance(chosen_);
    for (const EditionId edition : editions) {
      std::vector<bool>& functions = guess.functions[edition] = present.functions[edition];
      functions.resize(image_of(edition).sleds().functions().size() + 1);
      for (uint32_t id = 1; id < functions.size(); ++id)
        functions[id] = choose({edition, id}, functions[id]);
    }
    return guess;
  }

  Image& image_of(EditionId edition) {
    return symbolizer_.image(editions_[index_of(edition)].module);
  }

  [[nodiscard]] bool may_be_patched(const Edition& edition) const {
    return (edition.previous || edition.since == PerfTime{}) &&
           symbolizer_.image(edition.module).sleds().can_be_patched();
  }

  // In order of preference: the hint, all and none, for every object at once as __xray_patch does
  // it and then for each alone; and last, one function changed.
  std::vector<PatchedSleds> guesses_about(const std::deque<Crossing>& suspects, PerfTime until) {
    std::vector<std::set<EditionId>> scopes(1);
    for (uint32_t id = 0; id < editions_.size() && editions_[id].since < until; ++id) {
      if (const std::optional<EditionId> replaced = editions_[id].previous)
        scopes[0].erase(*replaced);
      if (may_be_patched(editions_[id]) && settled_[EditionId{id}].empty())
        scopes[0].insert(EditionId{id});
    }
    for (const Crossing& suspect : suspects) {
      scopes[0].insert(suspect.edition);
      if (std::ranges::count(scopes, std::set{suspect.edition}) == 0)
        scopes.push_back({suspect.edition});
    }
    std::vector<PatchedSleds> guesses;
    for (const std::set<EditionId>& scope : scopes) {
      const auto add_for_unsettled = [&](const std::function<bool(Crossing)>& choose) {
        guesses.push_back(changed(scope, [&](Crossing sled, bool is_patched) {
          return settled_[sled.edition].contains(sled.function) ? is_patched : choose(sled);
        }));
      };
      if (hint_)
        add_for_unsettled(
            [&](Crossing sled) { return hint_(image_of(sled.edition), sled.function); });
      add_for_unsettled([](Crossing) { return true; });
      add_for_unsettled([](Crossing) { return false; });
    }
    std::set<std::pair<EditionId, uint32_t>> tried;
    for (const Crossing& suspect : suspects) {
      if (!tried.emplace(suspect.edition, suspect.function).second) continue;
      guesses.push_back(changed({suspect.edition}, [&](Crossing sled, bool is_patched) {
        return is_patched != (sled.function == suspect.function);
      }));
    }
    return guesses;
  }

  bool improve(const std::deque<Crossing>& suspects, PerfTime from, PerfTime until) {
    Fit best = try_out(chosen_, from, until);
    const PatchedSleds* winner = nullptr;
    const std::vector<PatchedSleds> guesses = guesses_about(suspects, until);
    for (auto guess = guesses.begin(); guess != guesses.end() && best.conflicts > 0; ++guess) {
      if (Fit fit = try_out(*guess, from, until); fit.is_better_than(best)) {
        best = std::move(fit);
        winner = &*guess;
      }
    }
    if (winner == nullptr || !tried_.insert(winner->functions).second) return false;
    chosen_ = *winner;
    return true;
  }

  const Recording& recording_;
  std::span<const Edition> editions_;
  Symbolizer& symbolizer_;
  DecodeOptions options_;
  const PatchHint& hint_;
  PatchedSleds chosen_;
  std::set<decltype(PatchedSleds::functions)> tried_;  // So that it cannot go round in circles.
  std::map<EditionId, std::set<uint32_t>> settled_;    // Functions whose sleds have decoded well.
};

}  // namespace

PatchedSleds find_patched_sleds(const Recording& recording, Symbolizer& symbolizer,
                                DecodeOptions options, const PatchHint& hint) {
  return Solver(recording, symbolizer, std::move(options), hint).solve();
}

}  // namespace pt2calls
