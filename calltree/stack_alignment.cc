// In a gap some calls return and others begin. The return addresses rule out most ways to fit the
// two sides together, but in a recursion several remain. This searches for the least surprising.
// A fit cuts some frames off a theory of the stack, takes some of the start's frames for new, and
// then follows the thread's returns through the rest.
//
// A call that a gap has hidden may show only many gaps later, when the thread returns to it. So a
// frame with no return site may have any callers between it and the next frame of the theory.

#include "calltree/stack_alignment.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <queue>
#include <tuple>
#include <utility>

namespace pt2calls {
namespace {

constexpr double kBitsForOtherDepth = 1.5;  // For each doubling of the difference.
constexpr double kBitsForFlaw = 6;
constexpr double kBitsForPassingFrame = 2;
constexpr double kBitsForNoFit = 100;
constexpr double kImplausibleBits = 30;

// The frames above `id` have ended in the gap, and the start's innermost frames have begun in it.
struct Cut {
  double bits = 0;              // Of the theory, and of the ends.
  double bits_for_changes = 0;  // With the calls too.
  size_t theory = 0;
  SupposedFrameId id{};
  uint32_t ended = 0;
  uint32_t begun = 0;
  uint32_t first_begun = 0;  // At which the search of its neighbours starts.

  friend bool operator>(const Cut& a, const Cut& b) {
    return std::tie(a.bits_for_changes, a.theory, a.ended, a.begun) >
           std::tie(b.bits_for_changes, b.theory, b.ended, b.begun);
  }
};

// A frame that would return to another place than frame `index` of the start.
struct Misfit {
  SupposedFrame frame;
  uint32_t index = 0;
};

// A fit that has been followed as far as frame `index` of the start, which is `outermost`.
struct PartialFit {
  StackAlignment fit;
  uint32_t index = 0;
};

class Aligner {
 public:
  Aligner(const SupposedFrames& frames, StartId id, const UnknownStackStart& start,
          ThreadProgress gap_begin, const CodeTables& code, const CallHabits& habits,
          SearchLimits limits)
      : frames_(frames),
        code_(code),
        habits_(habits),
        limits_(limits),
        seen_(start, gap_begin, code, habits),
        fewest_begun_(code.sites[start.site].is_entry ? 1 : 0),
        is_in_kernel_(is_in_kernel(code.sites[start.site].address)) {
    all_new_.begun = static_cast<uint32_t>(seen_.size());
    all_new_.outermost = seen_.new_frame(seen_.back());
    all_new_.outermost.found_at = id;
    all_new_.outermost.since = start.begins_at;
    all_new_.bits = seen_.back().bits_if_inner_frames_are_new +
                    grow_older(all_new_.outermost, seen_.back().insns);
    StackAlignment unrelated = all_new_;
    unrelated.bits += kBitsForNoFit;
    offer(std::move(unrelated));
  }

  // The fewest changes are tried first, so that the steps are not all spent on one kind.
  void add_fits(std::span<const StackTheory> theories) {
    for (size_t number = 0; number < theories.size(); ++number)
      add_cut({.bits = theories[number].bits,
               .theory = number,
               .id = theories[number].innermost,
               .first_begun = fewest_begun_});
    std::vector<uint32_t> furthest_misfits(theories.size());
    while (!cuts_.empty() && take_step()) {
      Cut cut = cuts_.top();
      cuts_.pop();
      if (cut.bits_for_changes >= most_bits_) break;
      const SupposedFrame frame = frames_[cut.id];
      misfit_.reset();
      try_cut(cut, frame);
      if (uint32_t& furthest = furthest_misfits[cut.theory];
          misfit_ && seen_[cut.begun].is_recursive && misfit_->index > furthest) {
        const Misfit misfit = *misfit_;
        furthest = misfit.index;
        add_cut_at(misfit, cut);
        try_other_depth(cut, misfit);
      }
      if (cut.begun == cut.first_begun)
        add_cut({.bits = cut.bits + seen_.bits_for_unseen_end(frame),
                 .theory = cut.theory,
                 .id = frame.outer,
                 .ended = cut.ended + 1,
                 .first_begun = cut.first_begun});
      add_cut_with_more_calls(cut, frame);
    }
  }

  std::vector<StackAlignment> best_fits() && {
    drop_unlikely_fits();
    return std::move(fits_);
  }

 private:
  // Until some frame has matched, stopping would pile the start's frames on the old ones.
  bool take_step() {
    ++steps_;
    return steps_ <= limits_.steps || (!has_matched_ && steps_ <= limits_.steps_to_match);
  }
  bool can_go_on(double bits) { return take_step() && bits < most_bits_; }

  void add_cut(Cut cut) {
    const auto is_kernels = [&] {
      return is_in_kernel(code_.functions[frames_[cut.id].function].entry);
    };
    for (; cut.id != kNoSupposedFrame && !is_in_kernel_ && is_kernels(); ++cut.ended)
      cut.id = frames_[cut.id].outer;
    cut.begun = cut.first_begun;
    cut.bits_for_changes =
        cut.bits + (cut.begun < seen_.size() ? seen_[cut.begun].bits_for_inner_calls : 0);
    if (cut.id != kNoSupposedFrame && cut.bits_for_changes < most_bits_) cuts_.push(cut);
  }

  // A wrong guess at an earlier gap leaves a flaw in the middle of a recursion. This replaces the
  // frames above the flaw by the start's own, which keeps the depth.
  void add_cut_at(const Misfit& misfit, Cut cut) {
    constexpr uint32_t kFewestReplaced = 8;
    cut.first_begun = misfit.index - 1;
    if (cut.first_begun < cut.begun + kFewestReplaced) return;
    cut.bits += kBitsForFlaw + seen_[cut.begun].bits_for_inner_calls -
                seen_[cut.first_begun].bits_for_inner_calls;
    for (; cut.begun < cut.first_begun && cut.id != kNoSupposedFrame; ++cut.begun, ++cut.ended)
      cut.id = frames_[cut.id].outer;
    add_cut(cut);
  }

  void add_cut_with_more_calls(Cut cut, const SupposedFrame& frame) {
    for (++cut.begun; cut.begun < seen_.size(); ++cut.begun) {
      if (cut.bits + seen_[cut.begun].bits_if_inner_frames_are_new >= most_bits_) return;
      if (seen_[cut.begun].function != frame.function && !has_unseen_callers(frame)) continue;
      cut.bits_for_changes = cut.bits + seen_[cut.begun].bits_for_inner_calls;
      return cuts_.push(cut);
    }
  }

  void try_cut(const Cut& cut, const SupposedFrame& frame) {
    StackAlignment fit{.bits = cut.bits,
                       .theory = cut.theory,
                       .ended = cut.ended,
                       .begun = cut.begun,
                       .kept = KeptFrame{frame.function, frame.since},
                       .outermost = frame};
    const bool matches = cut.begun < seen_.size() && seen_[cut.begun].function == frame.function;
    if (matches || cut.begun == fewest_begun_) fit.bits += seen_.outlast_gap(fit.outermost);
    if (cut.begun == fewest_begun_) put_all_above(fit, cut.id);
    if (cut.begun == seen_.size()) return;
    const SeenFrame& seen = seen_[cut.begun];
    if (matches) {
      fit.bits += seen.bits_if_inner_frames_are_new;
      follow({fit, cut.begun});
    }
    if (!has_unseen_callers(frame)) return;
    // The frame may have ended too, and the thread go on in a caller of it that had not been seen.
    fit.bits = cut.bits + seen_.bits_for_unseen_end(frame) + seen.bits_if_inner_frames_are_new;
    ++fit.ended;
    fit.kept = KeptFrame{seen.function, frame.since};
    PartialFit partial{std::move(fit), cut.begun};
    if (partial.fit.bits < most_bits_ && reveal_caller(partial, true)) follow(std::move(partial));
  }

  // Earlier gaps may have left a recursion far too deep or too shallow, which shows only when the
  // thread leaves it. This ends the spare frames in this gap, or begins the lacking ones.
  void try_other_depth(Cut cut, Misfit misfit) {
    const SiteId expected = misfit.frame.return_site;
    const SiteId seen = seen_[misfit.index].arrival.site;
    uint32_t spare = 0;
    SupposedFrame frame = misfit.frame;
    for (; frame.return_site != seen && frame.outer != kNoSupposedFrame && take_step(); ++spare)
      frame = frames_[frame.outer];
    uint32_t lacking = 0;
    while (misfit.index + lacking < seen_.size() &&
           seen_[misfit.index + lacking].arrival.site != expected)
      ++lacking;
    const auto bits_for = [](uint32_t frames) {
      return kBitsForOtherDepth * std::log2(1 + frames);
    };
    if (misfit.index + lacking < seen_.size()) {
      Cut deeper = cut;
      deeper.begun += lacking;
      deeper.bits += bits_for(lacking) + seen_[cut.begun].bits_for_inner_calls -
                     seen_[deeper.begun].bits_for_inner_calls;
      if (seen_[deeper.begun].is_recursive) try_cut(deeper, frames_[cut.id]);
    }
    if (frame.return_site != seen) return;
    cut.bits += bits_for(spare);
    for (cut.ended += spare; spare > 0; --spare) cut.id = frames_[cut.id].outer;
    try_cut(cut, frames_[cut.id]);
  }

  // All frames of the start have begun in the gap.
  void put_all_above(StackAlignment fit, SupposedFrameId id) {
    if (fit.bits + all_new_.bits >= most_bits_) return;
    const std::optional<double> chain =
        habits_.bits_for_chain(fit.outermost.function, seen_.back().function);
    if (!chain) return;
    fit.bits += all_new_.bits + *chain;
    fit.begun = all_new_.begun;
    fit.outermost = all_new_.outermost;
    fit.outermost.outer = id;
    fit.outermost.bits_for_unseen_callers = *chain;
    offer(std::move(fit));
  }

  static bool has_unseen_callers(const SupposedFrame& frame) {
    return frame.return_site == kNoSite && !frame.is_outermost;
  }

  static void note_revealed(PartialFit& partial, const SupposedFrame& callee) {
    if (!callee.found_at) return;
    auto& revealed = partial.fit.revealed;
    if (revealed.empty() || revealed.back().found_at != *callee.found_at)
      revealed.push_back({.found_at = *callee.found_at, .first = partial.index});
    revealed.back().last = partial.index;
  }

  // Takes the frame that the fit has come to as an unseen caller of its outermost frame so far.
  bool reveal_caller(PartialFit& partial, bool is_distant = false) {
    SupposedFrame& frame = partial.fit.outermost;
    note_revealed(partial, frame);
    if (is_distant && frame.found_at) partial.fit.revealed.back().first_is_distant = true;
    const FunctionId caller = seen_[partial.index].function;
    const std::optional<double> inner =
        is_distant ? habits_.bits_for_chain(caller, frame.function)
                   : seen_.bits_for_call(seen_[partial.index], frame.function);
    const std::optional<double> outer =
        frame.outer == kNoSupposedFrame
            ? 0
            : habits_.bits_for_chain(frames_[frame.outer].function, caller);
    if (!inner || !outer) return false;
    partial.fit.bits += *inner + *outer - std::exchange(frame.bits_for_unseen_callers, *outer);
    frame.function = caller;
    frame.return_site = kNoSite;
    frame.own_insns = seen_.new_frame(seen_[partial.index]).own_insns;
    return true;
  }

  // Follows the thread outwards, along every way that the theory allows.
  void follow(PartialFit first) {
    pending_.push_back(std::move(first));
    while (!pending_.empty()) {
      PartialFit partial = std::move(pending_.back());
      pending_.pop_back();
      while (step_outwards(partial)) {
      }
    }
  }

  bool step_outwards(PartialFit& partial) {
    StackAlignment& fit = partial.fit;
    SupposedFrame& frame = fit.outermost;
    fit.bits += grow_older(frame, seen_[partial.index].insns);
    if (partial.index + 1 == seen_.size()) {
      has_matched_ |= fit.revealed.empty() || fit.revealed.back().last_is_kept;
      offer(std::move(fit));
      return false;
    }
    fit.bits += FarSide::bits_for_seen_end(frame, seen_[partial.index]);
    const SeenFrame& next = seen_[++partial.index];
    if (!can_go_on(fit.bits - frame.bits_for_unseen_callers)) return false;
    if (!next.arrival.by_return) {
      branch_at_jump(partial);
      return false;
    }
    const bool has_outer = frame.outer != kNoSupposedFrame;
    if (frame.return_site != kNoSite) {
      if (frame.return_site != next.arrival.site) {
        misfit_ = {frame, partial.index};
        return false;
      }
      if (!has_outer) return reveal_caller(partial);
      frame = frames_[frame.outer];
      return true;
    }
    if (has_outer && frames_[frame.outer].function == next.function) {
      PartialFit& direct = pending_.emplace_back(partial);
      note_revealed(direct, frame);
      if (frame.found_at) direct.fit.revealed.back().last_is_kept = true;
      direct.fit.bits +=
          habits_.bits_for_call(next.function, frame.function) - frame.bits_for_unseen_callers;
      direct.fit.outermost = frames_[frame.outer];
    }
    return !frame.is_outermost && reveal_caller(partial);
  }

  // An exception or a longjmp may pass any number of frames.
  void branch_at_jump(PartialFit& partial) {
    const FunctionId target = seen_[partial.index].function;
    SupposedFrame& frame = partial.fit.outermost;
    while (can_go_on(partial.fit.bits)) {
      if (has_unseen_callers(frame)) {
        PartialFit unseen = partial;
        if (reveal_caller(unseen, true)) pending_.push_back(std::move(unseen));
      }
      if (frame.outer == kNoSupposedFrame) break;
      frame = frames_[frame.outer];
      if (frame.function != target) continue;
      pending_.push_back(partial);
      partial.fit.bits += kBitsForPassingFrame;
    }
  }

  void offer(StackAlignment fit) {
    if (fit.bits >= most_bits_) return;
    most_bits_ = std::min(most_bits_, fit.bits + kImplausibleBits);
    fit.outermost.shape = frames_.shape_of(fit.outermost);
    fits_.push_back(std::move(fit));
    if (fits_.size() > 2 * limits_.fits) drop_unlikely_fits();
  }

  void drop_unlikely_fits() {
    std::ranges::stable_sort(fits_, {}, &StackAlignment::bits);
    absl::flat_hash_set<uint64_t> shapes;
    std::erase_if(fits_, [&](const StackAlignment& fit) {
      return fit.bits > most_bits_ || !shapes.insert(fit.outermost.shape).second;
    });
    if (fits_.size() < limits_.fits) return;
    fits_.resize(limits_.fits);
    most_bits_ = fits_.back().bits;
  }

  const SupposedFrames& frames_;
  const CodeTables& code_;
  const CallHabits& habits_;
  SearchLimits limits_;
  FarSide seen_;
  uint32_t fewest_begun_;
  bool is_in_kernel_;
  StackAlignment all_new_;  // The start's frames by themselves.
  size_t steps_ = 0;
  bool has_matched_ = false;
  std::optional<Misfit> misfit_;  // Of the present cut.
  std::priority_queue<Cut, std::vector<Cut>, std::greater<>> cuts_;
  std::vector<PartialFit> pending_;
  std::vector<StackAlignment> fits_;
  double most_bits_ = std::numeric_limits<double>::infinity();
};

}  // namespace

std::vector<StackAlignment> align_stacks(std::span<const StackTheory> theories,
                                         const SupposedFrames& frames, ThreadProgress gap_begin,
                                         StartId start, const LaterFacts& facts,
                                         const CodeTables& code, const CallHabits& habits,
                                         SearchLimits limits) {
  Aligner aligner(frames, start, facts.start(start), gap_begin, code, habits, limits);
  aligner.add_fits(theories);
  return std::move(aligner).best_fits();
}

}  // namespace pt2calls
