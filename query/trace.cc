#include "query/trace.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

#include "decoder/cycle_scan.h"
#include "filters/overhead.h"
#include "filters/partial_names.h"
#include "filters/scope_notes.h"
#include "query/parallel_reduction.h"
#include "query/plan.h"
#include "query/trace_bounds.h"
#include "sideband/events.h"

namespace pt2calls {

Trace::Trace(const std::string& path, const TraceOptions& options)
    : IndexedTrace(open_input(path, options), options) {
  select(options.selection, options.xray_overhead);
}

void Trace::select(RecordSelection selection, OverheadChoice xray_overhead) {
  check_selection(selection, context());
  // A call id counts instructions from the start of its thread, so no trace may be skipped. The id
  // of an inlined call needs inlined frames.
  if (selection.call && selection.period) selection.period->skips_earlier = false;
  if (selection.call && selection.call->inline_depth > 0) selection.shows_inlined = true;
  own_options().selection = std::move(selection);
  own_options().xray_overhead = xray_overhead;
  is_selection_settled_ = false;
}

bool Trace::reports_probes() const {
  return reports_all_probes_ || !selection().probes.empty() || !selection().between.empty();
}

DecodeOptions Trace::decode_options_of_selection() const {
  DecodeOptions options = decode_options();
  options.marks.reports_probes = reports_probes();
  options.marks.reports_scopes = selection().shows_inlined;
  return options;
}

// Resolves the parts of the selection that depend on the trace: times that count back from its end,
// and partial names.
void Trace::settle_selection(Outlines wanted) {
  if (is_selection_settled_) return;
  RecordSelection settled = selection();
  std::optional<TimeWindow>& period = settled.period;
  // An index has no changes of scope, and its stacks are those that the whole trace shows.
  const bool seeks = period && period->skips_earlier;
  const bool fits_index = !settled.shows_inlined && !seeks;
  const TraceConfig& config = recording().config;
  const bool has_kernel_ids = config.decodes_kernel && config.includes_user_space && !seeks;
  if (fits_index || has_kernel_ids) look_for_index({reports_probes(), wanted});
  may_use_index_ = fits_index && extras().has_probes == reports_probes();
  settle_code();
  if (has_kernel_ids) count_ids_in_user_space();
  if (period && (period->from_counts_back || period->to_counts_back))
    period = period->counted_from_start(length_ns(*period));
  allow_partial_names(function_lists_of(settled), settled);
  own_options().selection = std::move(settled);
  is_selection_settled_ = true;
}

void Trace::allow_partial_names(std::vector<std::string>& functions) {
  settle_selection();
  allow_partial_names({&functions}, selection());
}

// Only the whole trace shows that a name is not exact, but that it is exact usually shows early. If
// so, the walk that answers the question can still be the one that builds the index.
void Trace::allow_partial_names(std::vector<std::vector<std::string>*> lists,
                                const RecordSelection& selection) {
  constexpr uint64_t kEarlyShare = 32;
  PartialNames names(std::move(lists), context(), selection.shows_inlined);
  if (!names.are_all_exact() && (!may_use_index_ || index_if_any() == nullptr)) {
    DecodeContext decoding(recording(), symbolizer(), decode_options_of_selection());
    WalkOptions options = walk_options();
    if (selection.period && selection.period->skips_earlier)
      options.start.from = origin() + selection.period->from;
    const uint64_t most_bytes =
        may_use_index_ ? recording().trace_size() / kEarlyShare : UINT64_MAX;
    TraceWalks walks(decoding, std::move(options));
    walks.merge({}, [&](const MergeStep&) {
      return !names.are_all_exact() && walks.workers().trace_bytes_done() <= most_bytes;
    });
  }
  if (may_use_index_ && !names.are_all_exact()) index();
  names.complete();
}

PerfTime Trace::origin() {
  if (const TraceIndex* const known = index_if_any())
    return std::min(known->joined.ends.first, known->joined.ends.last);
  DecodeContext decoding(recording(), symbolizer(), decode_options());
  return start_time(decoding);
}

uint64_t Trace::length_ns(const TimeWindow& period) {
  if (may_use_index_) return index().joined.ends.duration_ns();
  DecodeContext decoding(recording(), symbolizer(), decode_options());
  return length_of(decoding, walk_options(), period.skips_earlier);
}

// It takes a whole pass to build an index, which is too much for the very start of the trace.
bool Trace::asks_only_of_start() {
  const std::optional<TimeWindow>& period = selection().period;
  return period && period->to && !has_names(selection()) &&
         is_near_start(origin() + *period->to, recording());
}

const TraceIndex* Trace::index_for_query(bool gains_from_it) {
  if (!may_use_index_) return nullptr;
  return gains_from_it && !asks_only_of_start() ? &index() : index_if_any();
}

Query Trace::make_query(const TraceIndex* index) {
  Query query{selection(), context(), index, walk_options()};
  if (index != nullptr) query.walk_options.indexed = index->residues.get();
  if (const std::optional<TimeWindow>& period = selection().period) {
    query.origin = origin();
    query.from = period->start_after(query.origin);
    if (period->to) query.until = period->end_after(query.origin) - 1;
    if (period->skips_earlier) query.walk_options.start = {query.origin + period->from, true};
  }
  return query;
}

DecodeOptions Trace::decode_options_of(const Query& query) const {
  DecodeOptions options = decode_options_of_selection();
  if (query.from != PerfTime{} && !query.walk_options.start.is_exact)
    options.checkpoints.push_back(query.from);
  if (query.until != PerfTime::max()) options.checkpoints.push_back(query.until + 1);
  options.reports_kernel_visits = reports_kernel_visits_;
  return options;
}

Unfiltered Trace::source_of(const Query& query, std::function<void(RecordSink&)> read) {
  return {.context = context(),
          .read = std::move(read),
          .origin = query.origin,
          .functions_that_ran = [this] { return entered().all(); },
          .length_ns = [this] { return length_ns(selection().period.value_or(TimeWindow{})); }};
}

Shortfall Trace::conclude(JoinResult result, std::vector<std::string> unmatched) {
  refuse_overwritten_files();
  ends_ = std::move(result.ends);
  return {std::move(result.losses), result.gaps, std::move(result.unexplained),
          std::move(unmatched)};
}

Meters Trace::meters(bool with_cycles) {
  const TraceConfig& config = recording().config;
  Meters meters = meter_events(recording());
  with_cycles &= config.has_cyc && config.clock.has_value();
  if (meters.empty() && !with_cycles) return meters;
  settle_selection();
  if (is_patched_by_xray()) return {};
  if (with_cycles) meters.set_cycles(scan_cycles(recording(), jobs()));
  return meters;
}

void Trace::reduce_instead(RecordSelection selection, Reducer& reducer) {
  const absl::Cleanup restore = [this, given = options(), ends = ends_] {
    select(given.selection, given.xray_overhead);
    ends_ = ends;
  };
  select(std::move(selection), OverheadChoice::kLeftIn);
  reduce(reducer);
}

Shortfall Trace::reduce(Reducer& reducer) {
  settle_selection();
  reports_kernel_visits_ = reducer.wants_kernel_visits();
  const absl::Cleanup forget = [this] { reports_kernel_visits_ = false; };
  if (Totals* const totals = reducer.plain_totals();
      totals != nullptr && may_use_index_ && keeps_all(selection()) &&
      !(selection().nests_tail_calls && reducer.needs_durations()) && !is_patched_by_xray()) {
    *totals = index().totals;
    if (selection().nests_tail_calls) nest_tail_calls(*totals, index().nested_totals);
    return conclude(index().joined);
  }
  if (can_reduce_spans_alone(selection(), reducer) && !is_patched_by_xray()) {
    if (std::unique_ptr<Reducer> share = reducer.make_share())
      return reduce_in_parallel(reducer, std::move(share));
  }
  CallPairer pairer(reducer);
  return read(pairer);
}

std::optional<Shortfall> Trace::reduce_with_nested(Reducer& reducer, Reducer& nested) {
  settle_selection();
  const bool is_in_index =
      may_use_index_ && keeps_all(selection()) && reducer.plain_totals() != nullptr;
  if (is_in_index || is_patched_by_xray() || !can_reduce_spans_alone(selection(), reducer))
    return std::nullopt;
  return reduce_in_parallel(reducer, reducer.make_share(), &nested);
}

Shortfall Trace::reduce_in_parallel(Reducer& reducer, std::unique_ptr<Reducer> first_share,
                                    Reducer* nested) {
  // A period and --comm need some ranges replayed, and the walk that builds an index replays none.
  // Nor does it report visits to the kernel.
  const bool needs_own_walk =
      selection().period || !selection().comms.empty() || reports_kernel_visits_;
  Query query = make_query(index_for_query(needs_own_walk));
  fit_walk_to_details({}, query);
  if (selection().shows_inlined)
    query.walk_options.make_summarizer = [this](unsigned) { return make_scope_noter(context()); };
  ParallelReduction reduction(query, reducer, std::move(first_share));
  JoinResult result;
  const auto walk = [&](const std::vector<ParallelReduction::Lane>& lanes) {
    if (may_use_index_ && query.index == nullptr && !needs_own_walk) {
      result = build_index([&](TraceWalks& walks, DecodeContext& decoding, RecordSink& builder) {
                 return ParallelReduction::walk({walks, decoding, entered()}, lanes, &builder);
               }).joined;
    } else {
      DecodeContext decoding(recording(), symbolizer(), decode_options_of(query));
      TraceWalks walks(decoding, query.walk_options, query.until);
      result = ParallelReduction::walk({walks, decoding, entered()}, lanes);
    }
  };
  Unfiltered source = source_of(query, [&](RecordSink& filters) {
    if (nested == nullptr) return walk({{reduction, filters}});
    RecordSelection nesting = selection();
    nesting.nests_tail_calls = true;
    const Query of_nested{nesting, context()};
    ParallelReduction second(of_nested, *nested, nested->make_share());
    const auto walk_both = [&](RecordSink& more) { walk({{reduction, filters}, {second, more}}); };
    read_selected(nesting, {context(), walk_both, query.origin}, second.sink());
  });
  source.has_other_calls = [&] { return reduction.have_shares_had_calls(); };
  std::vector<std::string> unmatched = read_selected(selection(), source, reduction.sink());
  if (selection().period) result.ends.first = query.origin;
  return conclude(std::move(result), std::move(unmatched));
}

std::vector<Outlier> Trace::outliers(const std::function<std::vector<Outlier>()>& find,
                                     Shortfall& shortfall) {
  settle_selection();
  const bool are_of_index = may_use_index_ && keeps_all(selection()) &&
                            selection().nests_tail_calls && !is_patched_by_xray();
  if (const TraceIndex* const known = index_if_any();
      are_of_index && known != nullptr && known->outliers) {
    shortfall = conclude(known->joined);
    return *known->outliers;
  }
  std::vector<Outlier> found = find();
  if (are_of_index) add_to_index(found);
  return found;
}

Shortfall Trace::read(RecordSink& sink) {
  const bool takes_outlines =
      sink.takes_outlines() && keeps_all(selection()) && !selection().shows_inlined;
  const Outlines outlines = !takes_outlines                ? Outlines::kNone
                            : selection().nests_tail_calls ? Outlines::kOfNestedTailCalls
                                                           : Outlines::kOfSiblingTailCalls;
  settle_selection(outlines);
  if (takes_outlines && may_use_index_ && extras().outlines == outlines && !is_patched_by_xray())
    return read_outlines(sink);
  if (!is_patched_by_xray() || options().xray_overhead != OverheadChoice::kTakenOut)
    return replay(sink, nullptr);
  OverheadRemover remover(sink);
  Shortfall shortfall = replay(remover, nullptr);
  shortfall.xray_overhead = remover.total();
  return shortfall;
}

// A range for which the index had no room has no outlines, and is replayed.
Shortfall Trace::read_outlines(RecordSink& sink) {
  const Query query = make_query(&index());
  DecodeContext decoding(recording(), symbolizer(), decode_options_of(query));
  TraceWalks walks(decoding, query.walk_options);
  FilterChain frame_makers(sink);
  frame_makers.prepend_frame_makers(selection(), context());
  RecordSink& head = frame_makers.head();
  JoinResult result =
      walks.join({&decoding, [](RangeId, const Residue& residue) { return !residue.has_summary; }},
                 entered(), {head, spans_to(head)});
  head.finish();
  return conclude(std::move(result));
}

Shortfall Trace::replay(RecordSink& sink, const Listing& lists) {
  settle_selection();
  const ReplayNeeds needs{
      .lists_instructions = static_cast<bool>(lists),
      .hides_trampolines = is_patched_by_xray() && !lists,
      .marks_overhead = options().xray_overhead != OverheadChoice::kLeftIn,
      .last_calls = keeps_all(selection()) && !is_patched_by_xray() ? sink.last_calls_needed() : 0};
  const bool gains_from_index = can_skip_ranges(selection(), needs);
  // An index changes a listing's ranges, so whether one is used must not depend on the cache.
  const bool avoids_index = lists && (!gains_from_index || asks_only_of_start());
  Query query = make_query(avoids_index ? nullptr : index_for_query(gains_from_index));
  fit_walk_to_details(needs, query);

  DecodeContext decoding(recording(), symbolizer(), decode_options_of(query));
  std::optional<DecodeContext> listing;
  if (lists) {
    DecodeOptions options = decoding.options;
    options.marks.reports_instructions_of =
        [&lists, is_shown = functions_to_list(selection(), context())](FunctionId id) {
          return is_shown(id) && lists(id);
        };
    listing.emplace(recording(), symbolizer(), std::move(options));
  }
  TraceWalks walks(decoding, query.walk_options, query.until);
  if (keeps_all(selection()) && !sink.needs_order_between_threads()) walks.take_spans_whole();
  ReplayPlan plan(query, needs, {walks, decoding, entered()});
  JoinResult result;
  Unfiltered source = source_of(query, [&](RecordSink& filters) {
    result = plan.read(listing ? *listing : decoding, filters);
  });
  source.slowest_calls = plan.take_slowest_calls();
  std::vector<std::string> unmatched = read_selected(selection(), source, sink);
  if (selection().period) result.ends.first = query.origin;
  return conclude(std::move(result), std::move(unmatched));
}

Shortfall Trace::read_with_patch_sites(RecordSink& sink) {
  settle_code();
  DecodeContext decoding(recording(), symbolizer(), decode_options_with_sleds());
  JoinResult result = TraceWalks(decoding, walk_options()).join({&decoding}, entered(), {sink});
  sink.finish();
  return conclude(std::move(result));
}

}  // namespace pt2calls
