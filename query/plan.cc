#include "query/plan.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <utility>

#include "filters/frame_filter.h"
#include "filters/slowest_calls.h"
#include "filters/trampoline_filter.h"

namespace pt2calls {
namespace {

// In a listing, a byte of trace can take kilobytes.
constexpr uint64_t kLongestRangeOfListing = 8 << 10;

// The ranges of `other` that share any trace with the chosen ranges of `layout`.
std::set<RangeId> overlapping(const std::set<RangeId>& chosen, const RangeLayout& layout,
                              const RangeLayout& other) {
  const auto start = [](const TraceRange& range) {
    return std::tuple(range.stream, range.chunk, range.offset);
  };
  std::set<RangeId> ids;
  for (const RangeId id : chosen) {
    const size_t next = index_of(id) + 1;
    auto range = std::ranges::upper_bound(other.ranges, start(layout.ranges[next - 1]), {}, start);
    for (--range; range != other.ranges.end() &&
                  (next == layout.ranges.size() || start(*range) < start(layout.ranges[next]));
         ++range)
      ids.insert(static_cast<RangeId>(range - other.ranges.begin()));
  }
  return ids;
}

}  // namespace

bool can_skip_ranges(const RecordSelection& selection, const ReplayNeeds& needs) {
  if (needs.lists_instructions) return !keeps_all(selection);
  return needs.last_calls > 0 || selection.period || selection.call || !selection.roots.empty() ||
         !selection.only.empty() || !selection.modules.empty() || !selection.between.empty() ||
         selection.depth > 0 || selection.min_duration_ns > 0;
}

void fit_walk_to_details(const ReplayNeeds& needs, Query& query) {
  constexpr unsigned kMostJobsOfListing = 4;
  constexpr uint64_t kLongestRangeWithScopes = 16 << 10;
  WalkOptions& options = query.walk_options;
  if (needs.lists_instructions) options.jobs = std::min(options.jobs, kMostJobsOfListing);
  if (query.selection.shows_inlined) options.longest_range = kLongestRangeWithScopes;
  if (needs.lists_instructions && query.index == nullptr)
    options.longest_range = kLongestRangeOfListing;
}

// An instruction is shown or dropped with its frame. Most code runs in a frame of its own function,
// so it need not be listed if the selection drops that function.
std::function<bool(FunctionId)> functions_to_list(const RecordSelection& selection,
                                                  const TraceContext& context) {
  if (selection.shows_inlined) return [](FunctionId) { return true; };
  return [is_shown = frame_test(selection, context), &context](FunctionId id) {
    const Function& function = context.code.functions[id];
    return !function.has_symbol || !is_plain(function.role) || is_shown(id);
  };
}

ReplayPlan::ReplayPlan(const Query& query, const ReplayNeeds& needs, const Walker& walker)
    : query_(query), needs_(needs), walker_(walker), walks_(&walker.walks) {
  if (query.index == nullptr || !can_skip_ranges(query.selection, needs)) return;
  if (needs.last_calls > 0) {
    choose_last_ranges();
    return;
  }
  if (query.selection.slowest > 0) choose_slowest_calls();
  choose_ranges_that_show();
  if (needs.lists_instructions && is_too_dense_to_list()) change_to_short_ranges();
}

bool ReplayPlan::wants(RangeId range, const Residue& residue) const {
  const Query::Cover cover = query_.cover_of(residue);
  return cover == Query::Cover::kPartsOfSpans ||
         (cover == Query::Cover::kWholeSpans && (!chosen_ || chosen_->contains(range)));
}

// Most code has under a million instructions in a range of the index. Long straight code has more.
bool ReplayPlan::is_too_dense_to_list() const {
  constexpr uint64_t kMostInstructions = 2'000'000;
  const ResidueStore& residues = *query_.index->residues;
  for (uint32_t id = 0; id < residues.ranges(); ++id) {
    Residue residue;
    if (const std::optional<std::string> packed = residues.get(RangeId{id}))
      residue.unpack(*packed);
    uint64_t insns = 0;
    for (const Part& part : residue.parts) insns += part.insns;
    if (insns > kMostInstructions && wants(RangeId{id}, residue)) return true;
  }
  return false;
}

// The index has residues only for the long ranges, so the trace is decoded again.
void ReplayPlan::change_to_short_ranges() {
  WalkOptions options = query_.walk_options;
  const Recording& recording = walker_.decoding.recording;
  if (chosen_)
    chosen_ = overlapping(*chosen_, {recording, {}, options.longest_range},
                          {recording, {}, kLongestRangeOfListing});
  options.indexed = nullptr;
  options.longest_range = kLongestRangeOfListing;
  walks_ = &short_walks_.emplace(walker_.decoding, std::move(options), query_.until);
}

// Nothing is replayed if `replaying` is null. If `has_spans_for_residue` is set, the code that runs
// after each residue transfer counts as a span with no calls.
JoinResult ReplayPlan::walk(DecodeContext* replaying, RecordSink& filters, const SpanHook& on_span,
                            bool has_spans_for_residue) const {
  TrampolineFilter without_trampolines(query_.context.code, needs_.marks_overhead, filters);
  RecordSink& head = needs_.hides_trampolines ? without_trampolines : filters;
  const auto take_span = [&](SkippedSpan& span) {
    span.lists_instructions = span.has_callers_code = needs_.lists_instructions;
    if (span.end.time <= query_.until) on_span(span, head);
  };
  JoinOutput output{head, [&](SkippedSpan& span, const RangeSource::Range&) { take_span(span); }};
  if (has_spans_for_residue) {
    output.on_residue = [&](RangeId range, const Moment& moment) {
      SkippedSpan span{.id = {range}, .start = moment, .end = moment, .has_calls = false};
      take_span(span);
    };
  }
  JoinResult result =
      walks_->join({replaying, std::bind_front(&ReplayPlan::wants, this)}, walker_.entered, output);
  head.finish();
  return result;
}

JoinResult ReplayPlan::read(DecodeContext& replaying, RecordSink& filters) const {
  return walk(&replaying, filters, [](SkippedSpan& span, RecordSink& head) { head.skip(span); });
}

// The index has an upper bound for the roots in each range. So this replays the most promising
// ranges, and then more of them, until no other could hold one of the slowest calls.
void ReplayPlan::choose_slowest_calls() {
  struct Promise {
    uint64_t length = 0;
    PerfTime time;
  };
  const RecordSelection& selection = query_.selection;
  Verdicts<FunctionId> is_root = functions_matching(selection.roots, query_.context.code);
  std::set<RangeId>& chosen = chosen_.emplace();
  for (size_t more = selection.slowest + 3;; more *= 8) {
    std::map<RangeId, Promise> promises;
    SlowestCalls slowest(selection, query_.context, query_.origin, [&](const SkippedSpan& span) {
      const auto [entry, is_new] = promises.try_emplace(span.id.range, Promise{0, span.start.time});
      uint64_t& length = entry->second.length;
      if (span.calls_of_range == nullptr) {
        length = UINT64_MAX;
      } else if (is_new) {
        for (const LongestCall& call : *span.calls_of_range)
          length = std::max<uint64_t>(length, is_root[call.function] ? call.length : 0);
      }
    });
    const size_t chosen_before = chosen.size();
    std::vector<RangeId> needed;
    walk(&walker_.decoding, slowest.filters(), [&](SkippedSpan& span, RecordSink& head) {
      head.skip(span);
      if (span.is_needed) needed.push_back(span.id.range);
    });
    chosen.insert(needed.begin(), needed.end());

    std::vector<std::pair<RangeId, Promise>> best;
    std::ranges::copy_if(promises, std::back_inserter(best), [&](const auto& entry) {
      return slowest.has_room_for(entry.second.length, entry.second.time);
    });
    std::ranges::stable_sort(best, {}, [](const auto& entry) {
      return std::pair(~entry.second.length, entry.second.time);
    });
    best.resize(std::min(best.size(), more));
    for (const auto& [range, promise] : best) chosen.insert(range);
    if (chosen.size() == chosen_before) {
      slowest_calls_ = slowest.choice();
      return;
    }
  }
}

void ReplayPlan::choose_ranges_that_show() {
  const RecordSelection& selection = query_.selection;
  // XRay's overhead is taken out of a frame even if it lies in a callee that is not shown.
  const bool needs_dropped_frames = needs_.hides_trampolines && needs_.marks_overhead;
  NoSink nowhere;
  FilterChain chain(nowhere);
  if (!needs_dropped_frames) chain.prepend_within_roots(selection, query_.context);
  chain.prepend_up_to_roots(selection, query_.context, query_.origin,
                            slowest_calls_.value_or(RootFilter::Choice{}));
  chain.prepend_frame_makers(selection, query_.context);
  std::set<RangeId> ranges;
  walk(
      nullptr, chain.head(),
      [&](SkippedSpan& span, RecordSink& head) {
        if (head.skip(span) || span.is_needed) ranges.insert(span.id.range);
      },
      needs_.lists_instructions);
  chosen_ = std::move(ranges);
}

// Each span has at least one call, so a thread's last spans are enough.
void ReplayPlan::choose_last_ranges() {
  PerId<ThreadId, std::deque<RangeId>> of_last_spans;
  NoSink nowhere;
  walk(nullptr, nowhere, [&](const SkippedSpan& span, RecordSink&) {
    std::deque<RangeId>& ranges = of_last_spans[span.end.thread];
    ranges.push_back(span.id.range);
    if (ranges.size() > needs_.last_calls) ranges.pop_front();
  });
  std::set<RangeId>& chosen = chosen_.emplace();
  for (const std::deque<RangeId>& ranges : of_last_spans.values())
    chosen.insert(ranges.begin(), ranges.end());
}

}  // namespace pt2calls
