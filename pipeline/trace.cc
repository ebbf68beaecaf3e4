#include "pipeline/trace.h"

#include <numeric>

#include "base/error.h"
#include "calltree/calltree.h"
#include "calltree/period_filter.h"
#include "calltree/plt_filter.h"
#include "calltree/trampoline_filter.h"
#include "pipeline/threaded_sink.h"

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

PerfTime Trace::start_time() {
  struct FirstStart final : TransferSink {
    void consume(const Stretch& stretch) override {
      const Transfer& first = stretch.transfers.front();
      if (first.kind <= TransferKind::kGap) throw PerfTime{first.time};
    }
  } sink;
  if (!context_.has_time) {
    throw Error(
        "{}: the recording has no time stamps, so no period can be chosen. Record without tsc=0.",
        recording_.file.name());
  }
  try {
    decode(recording_, symbolizer_, {.patched = options_.decode.patched}, sink);
  } catch (const PerfTime& time) {
    return time;
  }
  return {};
}

Shortfall Trace::build(const DecodeOptions& options, RecordSink& sink) {
  Shortfall shortfall;
  shortfall.gaps = build_records(
      [&](TransferSink& transfers, bool looks_ahead) {
        DecodeOptions pass = options;
        if (looks_ahead) pass.until = PerfTime::max();
        shortfall.losses = decode(recording_, symbolizer_, pass, transfers);
      },
      symbolizer_.tables(), symbolizer_, context_.threads, sink);
  return shortfall;
}

Shortfall Trace::read(RecordSink& sink) {
  find_patches();
  DecodeOptions decoding = options_.decode;
  // Each stage feeds the one made before it.
  std::vector<std::unique_ptr<RecordSink>> stages;
  const auto first = [&]() -> RecordSink& { return stages.empty() ? sink : *stages.back(); };
  // With two threads, decoding keeps both busy.
  if (decoding.jobs > 2) stages.push_back(std::make_unique<ThreadedSink>(first()));
  if (const std::optional<Period>& period = options_.period) {
    const PerfTime start = start_time();
    if (period->to) decoding.until = start + *period->to;
    if (period->skips_earlier) decoding.from = start + period->from;
    decoding.starts_exactly = period->skips_earlier;
    stages.push_back(std::make_unique<PeriodFilter>(start + period->from, decoding.until, first()));
  }
  if (options_.hides_plt) stages.push_back(std::make_unique<PltFilter>(context_.code, first()));
  if (!decoding.patched.functions.empty())
    stages.push_back(std::make_unique<TrampolineFilter>(context_.code, first()));
  return build(decoding, first());
}

Shortfall Trace::read_with_markers(RecordSink& sink) {
  find_patches();
  DecodeOptions options = options_.decode;
  options.reports_markers = true;
  return build(options, sink);
}

}  // namespace pt2calls
