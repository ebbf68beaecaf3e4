#include "pipeline/trace.h"

#include <numeric>

#include "calltree/calltree.h"
#include "calltree/plt_filter.h"
#include "calltree/trampoline_filter.h"

namespace pt2calls {
namespace {

SearchOptions search_options(SearchOptions options, const Recording& recording) {
  options.recorded_kernel_release = recording.provenance.kernel_release;
  return options;
}

}  // namespace

uint64_t Shortfall::all_gaps() const { return std::reduce(gaps.begin(), gaps.end()); }

Trace::Trace(const std::string& path, const TraceOptions& options)
    : options_(options),
      recording_(read_recording(path)),
      symbolizer_(recording_.modules, search_options(options.search, recording_)),
      context_{.code = symbolizer_.tables(),
               .threads = recording_.timeline.threads(),
               .has_time = recording_.config.clock.has_value(),
               .has_off_cpu_time = recording_.config.clock && recording_.has_switches &&
                                   recording_.streams.front().cpu != kNoCpu,
               .simulated = recording_.provenance.simulated} {}

void Trace::suggest_patched(PatchHint hint) { hint_ = std::move(hint); }

bool Trace::is_said_to_be_patched(Image& image, uint32_t function) {
  const SiteId entry = image.site_at(image.sleds().functions()[function - 1]);
  const std::string& name = context_.code.functions[context_.code.sites[entry].function].name;
  return std::ranges::any_of(options_.xray_patched,
                             [&](const std::string& said) { return is_name_of(said, name); });
}

void Trace::find_patches() {
  if (std::exchange(knows_patches_, true)) return;
  if (!options_.xray_patched.empty()) {
    hint_ = [this](Image& image, uint32_t function) {
      return is_said_to_be_patched(image, function);
    };
  }
  options_.decode.patched = find_patched_sleds(recording_, symbolizer_, options_.decode, hint_);
}

Shortfall Trace::build(const DecodeOptions& options, RecordSink& sink) {
  Shortfall shortfall;
  shortfall.gaps = build_records(
      [&](TransferSink& transfers) {
        shortfall.losses = decode(recording_, symbolizer_, options, transfers);
      },
      symbolizer_.tables(), symbolizer_, context_.threads, sink);
  return shortfall;
}

Shortfall Trace::read(RecordSink& sink) {
  find_patches();
  PltFilter without_plt(context_.code, sink);
  RecordSink& shown = options_.hides_plt ? without_plt : sink;
  TrampolineFilter without_trampolines(context_.code, shown);
  return build(options_.decode,
               options_.decode.patched.functions.empty() ? shown : without_trampolines);
}

Shortfall Trace::read_with_markers(RecordSink& sink) {
  find_patches();
  DecodeOptions options = options_.decode;
  options.reports_markers = true;
  return build(options, sink);
}

}  // namespace pt2calls
