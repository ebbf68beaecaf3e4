// In a gap some calls return and others begin. The return addresses rule out most ways to fit the
// two sides together, but in a recursion several remain.
//
//   before     main > eval > call > eval > add
//   after             eval > print               and this eval goes on for a long time
//
// If the inner eval had only just begun, it has probably returned, because most calls are short. If
// it had been running for long, it is unlikely to have ended within a short gap. So each fit is
// scored by how surprising it is, in bits, when a call's remaining length is taken to be like its
// age. Only a frame's own instructions make it older: a wrapper returns right after its callee,
// however long that took.
//
// The calls that a fit hides in the gap add their own surprise, which call_habits.cc estimates.
// Some of them show only when the thread returns to them, perhaps many gaps later.

#include "calltree/stack_alignment.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace pt2calls {
namespace {

constexpr double kInsnsOfShortCall = 50;
// The bits for each doubling of a frame's age: as it lasts, and when it ends. Most are charged
// early, or a theory could avoid them by burying old frames under new ones for good.
constexpr double kBitsForLasting = 1.25;
constexpr double kBitsForEnding = 0.25;
constexpr double kBitsForReturn = 0.5;
constexpr double kInsnsOfLongGap = 10'000;  // A longer gap has room for any number of returns.
constexpr double kShareOfGapInOneFrame = 0.25;
constexpr double kBitsForPassingFrame = 2;
constexpr double kBitsForNoFit = 100;
constexpr double kImplausibleBits = 30;
// What is assumed of a frame that neither returns nor meets another gap.
constexpr double kInsnsOfLastFrame = 1e7;

struct SeenFrame {
  FunctionId function{};
  RevealedCaller arrival;
  double insns = 0;  // From the thread's arrival in it until it ends or the next gap begins.
  double bits_if_inner_frames_are_new = 0;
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
        gap_(1 + static_cast<double>(start.begins_at - std::min(start.begins_at, gap_begin))),
        fewest_begun_(code.sites[start.site].is_entry ? 1 : 0),
        is_in_kernel_(is_in_kernel(code.sites[start.site].address)) {
    ThreadProgress arrival = start.begins_at;
    double bits = 0;
    const auto add = [&](const RevealedCaller& caller) {
      const double insns =
          caller.open_until == kEndOfThread
              ? kInsnsOfLastFrame
              : static_cast<double>(std::max(caller.open_until, arrival) - arrival);
      const FunctionId function = code.sites[caller.site].function;
      if (!seen_.empty()) bits += habits.bits_for_call(function, seen_.back().function);
      seen_.push_back({function, caller, insns, bits});
      arrival = caller.open_until;
      SupposedFrame frame = new_frame(seen_.back().function);
      bits += grow_older(frame, insns);
      bits += bits_for_seen_end(frame, seen_.back());
    };
    add({.site = start.site, .open_until = start.open_until});
    std::ranges::for_each(start.callers, add);
    all_new_.begun = static_cast<uint32_t>(seen_.size());
    all_new_.outermost = new_frame(seen_.back().function);
    all_new_.outermost.found_at = id;
    all_new_.outermost.since = start.begins_at;
    all_new_.bits = seen_.back().bits_if_inner_frames_are_new +
                    grow_older(all_new_.outermost, seen_.back().insns);
    StackAlignment unrelated = all_new_;
    unrelated.bits += kBitsForNoFit;
    offer(std::move(unrelated));
  }

  void add_fits(const StackTheory& theory, size_t number) {
    StackAlignment fit{.bits = theory.bits, .theory = number};
    for (SupposedFrameId id = theory.innermost; id != kNoSupposedFrame && can_go_on(fit.bits);) {
      const SupposedFrame frame = frames_[id];
      if (is_in_kernel_ || !is_in_kernel(code_.functions[frame.function].entry)) {
        go_on_above(fit, id, frame);
        fit.bits += bits_for_unseen_end(frame);
        ++fit.ended;
        go_on_in_caller_of(fit, frame);
      } else {
        ++fit.ended;
      }
      id = frame.outer;
    }
  }

  std::vector<StackAlignment> best_fits() && {
    drop_unlikely_fits();
    return std::move(fits_);
  }

 private:
  [[nodiscard]] SupposedFrame new_frame(FunctionId function) const {
    return {.function = function, .own_insns = kInsnsOfShortCall + (gap_ * kShareOfGapInOneFrame)};
  }
  [[nodiscard]] double bits_for_unseen_end(const SupposedFrame& frame) const {
    return (kBitsForEnding * std::log2(1 + (frame.own_insns / gap_))) +
           (kBitsForReturn * std::min(1.0, kInsnsOfLongGap / gap_));
  }
  // The longer a fit makes a frame's life, the more surprising it is that it ends just here.
  static double bits_for_seen_end(const SupposedFrame& frame, const SeenFrame& seen) {
    return kBitsForEnding * std::log2(frame.own_insns / (seen.insns + kInsnsOfShortCall));
  }
  bool can_go_on(double bits) {
    if (limits_.steps == 0) return false;
    --limits_.steps;
    return bits < most_bits_;
  }

  // The thread goes on in `frame`, or in calls that it has made.
  void go_on_above(StackAlignment base, SupposedFrameId id, SupposedFrame frame) {
    base.bits += grow_older(frame, gap_ * kShareOfGapInOneFrame);
    base.kept = {frame.function, frame.since};
    for_each_frame_after_calls(base.bits, [&](uint32_t index, double all_bits) {
      if (seen_[index].function != frame.function) return;
      PartialFit partial{base, index};
      partial.fit.bits = all_bits;
      partial.fit.begun = index;
      partial.fit.outermost = frame;
      follow(std::move(partial));
    });
    // All frames of the start may have begun in the gap.
    if (base.bits + all_new_.bits >= most_bits_) return;
    const std::optional<double> chain =
        habits_.bits_for_chain(frame.function, seen_.back().function);
    if (!chain) return;
    base.bits += all_new_.bits + *chain;
    base.begun = all_new_.begun;
    base.outermost = all_new_.outermost;
    base.outermost.outer = id;
    base.outermost.bits_for_unseen_callers = *chain;
    offer(std::move(base));
  }

  // `callee` has ended, and the thread goes on in a caller of it that had not been seen.
  void go_on_in_caller_of(const StackAlignment& base, const SupposedFrame& callee) {
    if (!has_unseen_callers(callee)) return;
    for_each_frame_after_calls(base.bits, [&](uint32_t index, double all_bits) {
      PartialFit partial{base, index};
      partial.fit.bits = all_bits;
      partial.fit.begun = index;
      partial.fit.kept = {seen_[index].function, callee.since};
      partial.fit.outermost = callee;
      if (reveal_caller(partial, true)) follow(std::move(partial));
    });
  }

  template <typename Try>
  void for_each_frame_after_calls(double bits, const Try& try_frame) {
    for (uint32_t index = fewest_begun_; index < seen_.size(); ++index) {
      const double all_bits = bits + seen_[index].bits_if_inner_frames_are_new;
      if (!can_go_on(all_bits)) break;
      try_frame(index, all_bits);
    }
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
    const std::optional<double> inner = is_distant ? habits_.bits_for_chain(caller, frame.function)
                                                   : habits_.bits_for_call(caller, frame.function);
    const std::optional<double> outer =
        frame.outer == kNoSupposedFrame
            ? 0
            : habits_.bits_for_chain(frames_[frame.outer].function, caller);
    if (!inner || !outer) return false;
    partial.fit.bits += *inner + *outer - std::exchange(frame.bits_for_unseen_callers, *outer);
    frame.function = caller;
    frame.return_site = kNoSite;
    frame.own_insns = new_frame(caller).own_insns;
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
      offer(std::move(fit));
      return false;
    }
    fit.bits += bits_for_seen_end(frame, seen_[partial.index]);
    const SeenFrame& next = seen_[++partial.index];
    if (!can_go_on(fit.bits - frame.bits_for_unseen_callers)) return false;
    if (!next.arrival.by_return) {
      branch_at_jump(partial);
      return false;
    }
    const bool has_outer = frame.outer != kNoSupposedFrame;
    if (frame.return_site != kNoSite) {
      if (frame.return_site != next.arrival.site) return false;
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
  double gap_;
  uint32_t fewest_begun_;
  bool is_in_kernel_;
  std::vector<SeenFrame> seen_;
  StackAlignment all_new_;  // The start's frames by themselves.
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
  for (size_t number = 0; number < theories.size(); ++number)
    aligner.add_fits(theories[number], number);
  return std::move(aligner).best_fits();
}

double grow_older(SupposedFrame& frame, double insns) {
  const double before = std::max(frame.own_insns, kInsnsOfShortCall);
  frame.own_insns = std::max(before + insns, kInsnsOfShortCall);
  return kBitsForLasting * std::log2(frame.own_insns / before);
}

}  // namespace pt2calls
