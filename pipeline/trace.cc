#include "pipeline/trace.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "filters/frame_filter.h"
#include "filters/patterns.h"
#include "filters/selection.h"
#include "pipeline/replay_plan.h"

namespace pt2calls {
namespace {

// A listing holds a transfer for each instruction, so a byte of trace can take kilobytes.
constexpr unsigned kMostJobsOfListing = 4;
constexpr uint64_t kLongestRangeOfListing = 8 << 10;

unsigned available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// The time of the first traced instruction or gap.
PerfTime start_time(DecodeContext& decoding) {
  PerfTime start;
  TraceWalks(decoding, {}).merge({}, [&](const MergeStep& step) {
    const Transfer& first = step.transfers.front();
    if (first.kind > TransferKind::kGap) return true;
    start = step.moment_of(first).time;
    return false;
  });
  return start;
}

// An instruction is shown or dropped with its frame. Most code runs in a frame of its own function,
// so it need not be listed if the selection drops that function.
std::function<bool(FunctionId)> functions_to_list(const RecordSelection& selection,
                                                  const TraceContext& context) {
  return [is_shown = frame_test(selection, context), &context](FunctionId id) {
    const Function& function = context.code.functions[id];
    return !function.has_symbol || !is_plain(function.role) || is_shown(id);
  };
}

}  // namespace

Trace::Trace(Input input, const TraceOptions& options)
    : options_(options),
      jobs_(std::min(options.jobs == 0 ? available_cores() : options.jobs, kMostJobs)),
      recording_(std::move(input.recording)),
      raw_(std::move(input.raw)),
      symbolizer_(recording_.modules, std::move(input.plan)),
      context_{.code = symbolizer_.tables(),
               .notes = symbolizer_,
               .threads = recording_.timeline.threads(),
               .has_time = recording_.config.clock.has_value(),
               .has_off_cpu_time = recording_.config.clock && recording_.has_switches &&
                                   recording_.streams.front().cpu != kNoCpu,
               .simulated = recording_.provenance.simulated},
      entered_(symbolizer_.tables()) {
  check_selection(options.selection, context_);
}

void Trace::suggest_patched(PatchHint hint) { hint_ = std::move(hint); }

bool Trace::is_said_to_be_patched(Image& image, uint32_t function) {
  const SiteId entry = image.site_at(image.sleds().functions()[function - 1]);
  return Patterns(options_.patched_functions)
      .match_function(context_.code.functions[context_.code.sites[entry].function]);
}

void Trace::find_patches() {
  if (std::exchange(knows_patches_, true)) return;
  if (!options_.patched_functions.empty()) {
    hint_ = [this](Image& image, uint32_t function) {
      return is_said_to_be_patched(image, function);
    };
  }
  sleds_.patched =
      find_patched_sleds(recording_, symbolizer_, options_.engine, index_options(), hint_);
}

DecodeOptions Trace::decode_options() const {
  return {.engine = options_.engine,
          .marks = {.overlay = sleds_.patched.functions.empty() ? nullptr : &sleds_}};
}

IndexOptions Trace::index_options() const {
  return {.jobs = jobs_, .on_progress = options_.on_progress};
}

Shortfall Trace::read_selection(RecordSink& sink, bool lists_instructions) {
  find_patches();
  const RecordSelection& selection = options_.selection;
  DecodeOptions options = decode_options();
  options.marks.reports_probes = !selection.probes.empty() || !selection.between.empty();
  DecodeContext decoding(recording_, symbolizer_, std::move(options));
  SpanAnalysis* const analysis = sink.span_analysis();
  if (analysis != nullptr && keeps_all(selection) && sleds_.patched.functions.empty())
    return add_up_spans(decoding, sink, *analysis);
  return replay_selection(decoding, sink, lists_instructions);
}

Shortfall Trace::add_up_spans(DecodeContext& decoding, RecordSink& sink, SpanAnalysis& analysis) {
  IndexOptions summarizing = index_options();
  summarizing.make_summarizer = std::bind_front(&SpanAnalysis::make_summarizer, &analysis);
  std::optional<TraceWalks> walks;
  walks.emplace(decoding, analysis.needs_stacks() ? index_options() : summarizing);
  JoinResult result =
      walks->join({}, entered_, {sink, std::bind_front(&SpanAnalysis::take_span, &analysis)});
  if (analysis.needs_stacks())
    walks.emplace(decoding, summarizing).merge({}, [](const MergeStep&) { return true; });
  walks->finish();
  walks.reset();
  sink.finish();
  return {std::move(result.losses), result.gaps, std::move(result.unexplained)};
}

Shortfall Trace::replay_selection(DecodeContext& decoding, RecordSink& sink,
                                  bool lists_instructions) {
  const RecordSelection& selection = options_.selection;
  const std::optional<TimeWindow>& period = selection.period;
  const PerfTime origin = period ? start_time(decoding) : PerfTime{};
  ReplayPlan plan(selection, context_, origin,
                  !sleds_.patched.functions.empty() && !lists_instructions);
  // Planning costs a pass of its own. That pays where a replay costs far more, or needs one anyway.
  const bool is_planned = selection.slowest > 0 || (lists_instructions && !keeps_all(selection));

  std::optional<DecodeContext> listing;
  if (lists_instructions) {
    DecodeOptions options = decoding.options;
    options.marks.reports_instructions_of = functions_to_list(selection, context_);
    listing.emplace(recording_, symbolizer_, std::move(options));
  }
  IndexOptions indexing = index_options();
  if (lists_instructions) {
    indexing.jobs = std::min(indexing.jobs, kMostJobsOfListing);
    indexing.longest_range = kLongestRangeOfListing;
  }
  if (period && period->skips_earlier) indexing.start = {origin + period->from, true};
  indexing.is_walked_again = is_planned;
  if (is_planned) indexing.make_summarizer = [&](unsigned) { return plan.make_summarizer(); };
  TraceWalks walks(decoding, std::move(indexing),
                   period && period->to ? origin + *period->to : PerfTime::max());
  if (keeps_all(selection) && !sink.needs_order_between_threads()) walks.take_spans_whole();
  JoinResult result;
  const auto walk_with = [&](DecodeContext& replaying) -> ReplayPlan::Walk {
    return [&](auto wants, const JoinOutput& output) {
      result = walks.join({&replaying, std::move(wants)}, entered_, output);
    };
  };

  Unfiltered source{.context = context_,
                    .read =
                        [&](RecordSink& filters) {
                          plan.read(walk_with(listing ? *listing : decoding), filters);
                        },
                    .origin = origin,
                    .functions_that_ran = [this] { return entered_.all(); }};
  if (selection.slowest > 0) source.slowest_calls = plan.choose_slowest_calls(walk_with(decoding));
  if (is_planned) {
    plan.choose_ranges_that_show(walk_with(decoding),
                                 source.slowest_calls.value_or(RootFilter::Choice{}));
  }
  std::vector<std::string> unmatched = read_selected(selection, source, sink);
  return {std::move(result.losses), result.gaps, std::move(result.unexplained),
          std::move(unmatched)};
}

Shortfall Trace::read_with_patch_sites(RecordSink& sink) {
  find_patches();
  DecodeContext decoding(
      recording_, symbolizer_,
      {.engine = options_.engine, .marks = {.overlay = &sleds_, .reports_patch_sites = true}});
  JoinResult result = TraceWalks(decoding, index_options()).join({&decoding}, entered_, {sink});
  sink.finish();
  return {std::move(result.losses), result.gaps, std::move(result.unexplained)};
}

}  // namespace pt2calls
