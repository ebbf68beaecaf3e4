#include "index/indexed_trace.h"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "filters/patterns.h"
#include "index/trace_walks.h"
#include "index/unproven_files.h"

namespace pt2calls {
namespace {

unsigned available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

IndexedTrace::IndexedTrace(Input input, const TraceOptions& options)
    : unpacked_(std::move(input.unpacked)),
      options_(options),
      jobs_(std::min(options.jobs == 0 ? available_cores() : options.jobs, kMostJobs)),
      recording_(std::move(input.recording)),
      raw_(std::move(input.raw)),
      symbolizer_(recording_.modules, std::move(input.plan)),
      context_{.code = symbolizer_.tables(),
               .notes = symbolizer_,
               .threads = recording_.timeline.threads(),
               .has_time = recording_.config.clock.has_value(),
               .has_off_cpu_time = recording_.has_off_cpu_time,
               .simulated = recording_.provenance.simulated,
               .off_cpu_totals_at = std::bind_front(&Recording::off_cpu_totals_at, &recording_)},
      entered_(symbolizer_.tables()) {
  // The unpacked files are new in each run, so no entry of the cache would ever fit again.
  if (unpacked_) options_.cache_folder.clear();
  if (const std::optional<KernelCode>& kernel = symbolizer_.plan().kernel;
      kernel && !recording_.text_pokes.empty())
    pokes_.emplace(recording_.text_pokes, symbolizer_.image(kernel->module), sleds_);
}

// No key could say what the hint is, so the cache is not used with one.
void IndexedTrace::suggest_patched(PatchHint hint) {
  hint_ = std::move(hint);
  options_.cache_folder.clear();
}

bool IndexedTrace::is_said_to_be_patched(Image& image, uint32_t function) {
  const SiteId entry = image.site_at(image.sleds().functions()[function - 1]);
  return Patterns(options_.patched_functions)
      .match_function(context_.code.functions[context_.code.sites[entry].function]);
}

void IndexedTrace::look_for_index(IndexExtras wanted) {
  if (extras_) return;
  extras_ = wanted;
  if (is_code_settled_) return;
  cache_ = IndexCache::of(recording_, symbolizer_.plan(), options_, wanted);
  if (cache_) index_ = cache_->load(symbolizer_);
  if (!index_) return;
  sleds_.patched = index_->patched;
  for (const FunctionId function : index_->entered) entered_.add(function);
  is_code_settled_ = true;
}

void IndexedTrace::settle_code() {
  if (is_code_settled_) return;
  if (!options_.patched_functions.empty())
    hint_ = std::bind_front(&IndexedTrace::is_said_to_be_patched, this);
  sleds_.patched =
      find_patched_sleds(recording_, symbolizer_, options_.engine, walk_options(), hint_);
  // Until the patches are known, patched code does not fit the trace either.
  check_unproven_files(recording_, symbolizer_, decode_options(), walk_options());
  is_code_settled_ = true;
}

void IndexedTrace::count_ids_in_user_space() {
  context_.kernel_instructions = &index().joined.kernel_instructions;
}

DecodeOptions IndexedTrace::decode_options() const {
  if (pokes_) return {.engine = options_.engine, .marks = {.overlay = &*pokes_}};
  return {.engine = options_.engine,
          .marks = {.overlay = is_patched_by_xray() ? &sleds_ : nullptr}};
}

DecodeOptions IndexedTrace::decode_options_of_index() const {
  DecodeOptions options = decode_options();
  options.marks.reports_probes = extras().has_probes;
  return options;
}

std::unique_ptr<DecodedRanges> IndexedTrace::make_decoded_ranges() {
  return std::make_unique<DecodedRanges>(recording_, symbolizer_, decode_options_of_index());
}

DecodeOptions IndexedTrace::decode_options_with_sleds() const {
  return {.engine = options_.engine, .marks = {.overlay = &sleds_, .reports_patch_sites = true}};
}

WalkOptions IndexedTrace::walk_options() const {
  return {.jobs = jobs_, .on_progress = options_.on_progress};
}

void IndexedTrace::refuse_overwritten_files() const {
  recording_.file.refuse_if_overwritten();
  symbolizer_.refuse_overwritten_files();
}

const TraceIndex& IndexedTrace::index() {
  if (index_) return *index_;
  return build_index([this](TraceWalks& walks, DecodeContext&, RecordSink& builder) {
    return walks.join({}, entered_, {builder, spans_to(builder)});
  });
}

void IndexedTrace::add_to_index(std::vector<Outlier> outliers) {
  if (!index_) return;
  index_->outliers = std::move(outliers);
  if (cache_) cache_->save(*index_, symbolizer_);
}

const TraceIndex& IndexedTrace::build_index(
    const std::function<JoinResult(TraceWalks&, DecodeContext&, RecordSink&)>& walk) {
  DecodeContext context(recording_, symbolizer_, decode_options_of_index());
  IndexBuilder builder(recording_, context_);
  WalkOptions options = walk_options();
  builder.join_in(options, extras().outlines);
  TraceWalks walks(context, std::move(options));
  JoinResult joined = walk(walks, context, builder.sink());
  walks.workers().finish();
  refuse_overwritten_files();
  if (const std::optional<LaterFacts>& facts = walks.later_facts()) builder.add_later_facts(*facts);

  TraceIndex& index = index_.emplace(builder.take_index());
  index.joined = std::move(joined);
  index.entered = entered_.all();
  index.patched = sleds_.patched;
  if (cache_) cache_->save(index, symbolizer_);
  return index;
}

}  // namespace pt2calls
