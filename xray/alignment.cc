#include "xray/alignment.h"

#include <algorithm>

#include "xray/sequence_search.h"

namespace pt2calls::xray {
namespace {

// Timing differs between the two runs, and the logger adds its own. So a call is taken to be over
// XRay's threshold only if it is this many times longer.
constexpr uint64_t kThresholdMargin = 10;

// Returns why a sled crossing cannot be in the log at all, if there is a reason.
std::optional<Excuse> reason_never_logged(const TracedThread& traced, size_t index,
                                          const Leniency& leniency) {
  const SledFacts facts = traced.facts[index];
  if (leniency.is_said_to_be_patched &&
      !leniency.is_said_to_be_patched(traced.tokens[index].function()))
    return Excuse::kNotPatched;
  if (!leniency.trusts_evidence) return std::nullopt;
  if (leniency.has_patched_sleds && !facts.is_patched) return Excuse::kNotPatched;
  return facts.reached_no_logger ? std::optional(Excuse::kNoLogger) : std::nullopt;
}

bool may_have_never_logged(const TracedThread& traced, const Leniency& leniency) {
  return leniency.is_said_to_be_patched ||
         (leniency.trusts_evidence && (traced.has_sled_without_logger ||
                                       (leniency.has_patched_sleds && traced.has_unpatched_sled)));
}

class Aligner {
 public:
  Aligner(const TracedThread& traced, Tokens log, const Leniency& leniency,
          const std::shared_ptr<PageCache>& pages)
      : traced_(traced),
        log_(log),
        leniency_(leniency),
        keeps_all_(!may_have_never_logged(traced, leniency) && !leniency.max_depth),
        trace_(traced.tokens),
        kept_(pages),
        origins_(pages),
        is_too_deep_(pages) {
    if (keeps_all_) return;
    // Depth as XRay counts it: a frame that never exits stays counted.
    uint64_t depth = 0;
    for (size_t i = 0; i < traced.tokens.size(); ++i) {
      if (const std::optional<Excuse> excuse = reason_never_logged(traced, i, leniency)) {
        ++now_.excused[index_of(*excuse)];
        continue;
      }
      if (!traced.tokens[i].is_enter() && depth > 0) --depth;
      kept_.push_back(traced.tokens[i]);
      origins_.push_back(static_cast<uint32_t>(i));
      is_too_deep_.push_back(leniency.max_depth && depth >= *leniency.max_depth);
      if (traced.tokens[i].is_enter()) ++depth;
    }
    trace_ = kept_;
  }

  Alignment run() {
    if (leniency_.trusts_evidence) skip_different_starts();
    for (;;) {
      while (advance()) {
      }
      if (now_.trace == trace_.size() && now_.log == log_.size()) break;
      if (excuse_different_ends() || backtrack()) continue;
      report_divergence();
    }
    result_.matched = now_.matched;
    result_.excused = now_.excused;
    return result_;
  }

  [[nodiscard]] std::optional<Excuse> reason_to_lack(size_t origin) const {
    if (const std::optional<Excuse> excuse = reason_never_logged(traced_, origin, leniency_))
      return excuse;
    if (leniency_.trusts_evidence && origin < traced_.before_main) return Excuse::kBeforeMain;
    if (leniency_.trusts_evidence && origin >= traced_.from_shutdown.value_or(SIZE_MAX))
      return Excuse::kAfterShutdown;
    if (leniency_.trusts_evidence && !traced_.ends_cleanly) return Excuse::kNotFlushed;
    return reason_to_leave_out(index_of_origin(origin));
  }

 private:
  struct State {
    size_t trace = 0;
    size_t log = 0;
    uint64_t matched = 0;
    ExcuseCounts excused{};
  };

  // A call that was matched, though it could have been left out.
  struct Choice {
    State before;
    size_t end = 0;
    Excuse excuse{};
  };

  [[nodiscard]] SledFacts facts_at(size_t index) const { return traced_.facts[origin_of(index)]; }
  [[nodiscard]] size_t index_of_origin(size_t origin) const {
    if (keeps_all_) return std::min(origin, trace_.size());
    // A binary search of the whole vector would load a page at each step, so gallop outwards from
    // the last result.
    size_t low = last_found_;
    size_t high = last_found_;
    for (size_t step = 1; low > 0 && origins_[low - 1] >= origin; step *= 2)
      low -= std::min(step, low);
    for (size_t step = 1; high < origins_.size() && origins_[high] < origin; step *= 2)
      high = std::min(high + step, origins_.size());
    const auto all = origins_.begin();
    return last_found_ = std::ranges::lower_bound(all + low, all + high, origin) - all;
  }
  [[nodiscard]] size_t origin_of(size_t index) const {
    if (keeps_all_) return index;
    return index < origins_.size() ? origins_[index] : traced_.tokens.size();
  }
  [[nodiscard]] Tokens rest_of_trace() const { return trace_.subspan(now_.trace); }
  [[nodiscard]] Tokens rest_of_log() const { return log_.subspan(now_.log); }

  void skip_trace_to(size_t index, Excuse excuse) {
    now_.excused[index_of(excuse)] += index - std::exchange(now_.trace, index);
  }
  void skip_log_to(size_t index, Excuse excuse) {
    now_.excused[index_of(excuse)] += index - std::exchange(now_.log, index);
  }

  // Skip the start of only one side. Otherwise a real difference near the start would be excused.
  void skip_different_starts() {
    const size_t last =
        leniency_.ring_may_have_wrapped ? trace_.size() : index_of_origin(traced_.before_main);
    const Overlap in_trace =
        longest_overlap(trace_, log_, last, leniency_.ring_may_have_wrapped, kept_.cache());
    const Overlap in_log = longest_overlap(log_, trace_, traced_.starts_midway ? log_.size() : 0,
                                           false, kept_.cache());
    if (in_log.length > in_trace.length) {
      skip_log_to(in_log.offset, Excuse::kOutsideRecording);
    } else if (in_trace.length > 0 || log_.empty()) {
      skip_trace_to(log_.empty() ? last : in_trace.offset,
                    leniency_.ring_may_have_wrapped ? Excuse::kRingWrapped : Excuse::kBeforeMain);
    }
  }

  [[nodiscard]] std::optional<Excuse> reason_to_leave_out(size_t index) const {
    const SledFacts facts = facts_at(index);
    if (facts.interrupted_logger && leniency_.trusts_evidence) return Excuse::kInterruptedLogger;
    if (leniency_.max_depth && is_too_deep_[index]) return Excuse::kMaxDepth;
    const bool is_short_call = leniency_.threshold_us && facts.extent > 1 &&
                               facts.length_us / kThresholdMargin <= *leniency_.threshold_us;
    return is_short_call ? std::optional(Excuse::kThreshold) : std::nullopt;
  }

  // One step forward, by a match or by leaving out a whole call.
  bool advance() {
    while (!choices_.empty() && choices_.back().end <= now_.trace) choices_.pop_back();
    if (now_.trace == trace_.size()) return false;
    if (facts_at(now_.trace).follows_gap && leniency_.trusts_evidence && bridged_ != now_.trace) {
      bridged_ = now_.trace;
      choices_.clear();
      const Tokens rest = rest_of_trace().first(length_to_next_gap());
      skip_log_to(
          now_.log + longest_overlap(rest_of_log(), rest, log_.size(), false, kept_.cache()).offset,
          Excuse::kLostTrace);
    }
    const std::optional<Excuse> excuse = reason_to_leave_out(now_.trace);
    const size_t end =
        excuse ? index_of_origin(origin_of(now_.trace) + facts_at(now_.trace).extent) : 0;
    if (now_.log < log_.size() && trace_[now_.trace] == log_[now_.log]) {
      if (excuse && end > now_.trace + 1) choices_.push_back({now_, end, *excuse});
      ++now_.trace;
      ++now_.log;
      ++now_.matched;
      return true;
    }
    if (excuse) skip_trace_to(end, *excuse);
    return excuse.has_value();
  }

  [[nodiscard]] size_t length_to_next_gap() const {
    size_t length = 1;
    while (now_.trace + length < trace_.size() && !facts_at(now_.trace + length).follows_gap)
      ++length;
    return length;
  }

  // Undoes the latest optional match, so that the log's call can match a later call in the trace.
  bool backtrack() {
    if (choices_.empty()) return false;
    if (!furthest_ || now_.log > furthest_->log) furthest_ = now_;
    const Choice choice = choices_.back();
    choices_.pop_back();
    now_ = choice.before;
    skip_trace_to(choice.end, choice.excuse);
    return true;
  }

  bool excuse_different_ends() {
    if (!leniency_.trusts_evidence) return false;
    if (now_.trace == trace_.size() && traced_.ends_in_gap) {
      skip_log_to(log_.size(), Excuse::kLostTrace);
    } else if (now_.trace == trace_.size() && traced_.starts_midway && !traced_.ends_cleanly) {
      skip_log_to(log_.size(), Excuse::kOutsideRecording);
    } else if (now_.log == log_.size() && traced_.from_shutdown &&
               origin_of(now_.trace) >= *traced_.from_shutdown) {
      skip_trace_to(trace_.size(), Excuse::kAfterShutdown);
    } else if (now_.log == log_.size() && !traced_.ends_cleanly) {
      skip_trace_to(trace_.size(), Excuse::kNotFlushed);
    } else {
      return false;
    }
    return true;
  }

  void report_divergence() {
    if (furthest_ && furthest_->log > now_.log) now_ = *furthest_;
    furthest_.reset();
    const auto [in_trace, in_log] = nearest_agreement(rest_of_trace(), rest_of_log());
    if (result_.divergences.size() < Alignment::kMostKept) {
      result_.divergences.push_back({origin_of(now_.trace), now_.log, in_trace, in_log});
    }
    ++result_.differences;
    result_.only_in_trace += in_trace;
    result_.only_in_log += in_log;
    now_.trace += in_trace;
    now_.log += in_log;
  }

  const TracedThread& traced_;
  Tokens log_;
  const Leniency& leniency_;
  bool keeps_all_;
  Tokens trace_;  // The crossings that could have been logged.
  // Unless those are all, these have them, and their indexes among all.
  PagedVector<Token> kept_;
  PagedVector<uint32_t> origins_;
  PagedVector<bool> is_too_deep_;
  mutable size_t last_found_ = 0;

  State now_;
  std::vector<Choice> choices_;
  std::optional<State> furthest_;
  std::optional<size_t> bridged_;
  Alignment result_;
};

}  // namespace

void visit_calls(const TracedThread& traced, const Leniency& leniency,
                 const std::function<void(FunctionId, std::optional<Excuse>)>& visit) {
  const Aligner aligner(traced, {}, leniency, traced.tokens.cache());
  for (size_t origin = 0; origin < traced.tokens.size(); ++origin) {
    if (traced.tokens[origin].is_enter())
      visit(traced.tokens[origin].function(), aligner.reason_to_lack(origin));
  }
}

Alignment align(const TracedThread& traced, Tokens log, const Leniency& leniency,
                const std::shared_ptr<PageCache>& pages) {
  return Aligner(traced, log, leniency, pages).run();
}

}  // namespace pt2calls::xray
