#include "pipeline/trace.h"

#include <sched.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "calltree/calltree.h"
#include "filters/patterns.h"
#include "filters/selection.h"
#include "filters/trampoline_filter.h"

namespace pt2calls {
namespace {

unsigned available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

uint64_t Shortfall::all_gaps() const { return std::reduce(gaps.begin(), gaps.end()); }

Trace::Trace(Input input, const TraceOptions& options)
    : options_(options),
      decoding_{.engine = options.engine,
                .jobs = std::min(options.jobs == 0 ? available_cores() : options.jobs, kMostJobs),
                .on_progress = options.on_progress},
      recording_(std::move(input.recording)),
      raw_(std::move(input.raw)),
      symbolizer_(recording_.modules, std::move(input.plan)),
      context_{.code = symbolizer_.tables(),
               .notes = symbolizer_,
               .threads = recording_.timeline.threads(),
               .has_time = recording_.config.clock.has_value(),
               .has_off_cpu_time = recording_.config.clock && recording_.has_switches &&
                                   recording_.streams.front().cpu != kNoCpu,
               .simulated = recording_.provenance.simulated} {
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
  decoding_.patched = find_patched_sleds(recording_, symbolizer_, decoding_, hint_);
}

PerfTime Trace::start_time() {
  struct FirstStart final : TransferSink {
    void consume(const Stretch& stretch) override {
      const Transfer& first = stretch.transfers.front();
      if (first.kind <= TransferKind::kGap) throw PerfTime{first.time};
    }
  } sink;
  try {
    decode(recording_, symbolizer_, {.patched = decoding_.patched}, sink);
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

Shortfall Trace::read_selection(Marks reported, RecordSink& sink) {
  find_patches();
  const RecordSelection& selection = options_.selection;
  DecodeOptions decoding = decoding_;
  decoding.reported = reported;
  decoding.reported.probes = !selection.probes.empty() || !selection.between.empty();

  Shortfall shortfall;
  Unfiltered source{context_, [&](RecordSink& filters) {
                      TrampolineFilter unpatched(context_.code, filters);
                      const bool hides_trampolines =
                          !decoding.patched.functions.empty() && !reported.instructions;
                      shortfall = build(decoding, hides_trampolines ? unpatched : filters);
                    }};
  if (const std::optional<TimeWindow>& period = selection.period) {
    const PerfTime start = source.origin.emplace(start_time());
    if (period->to) decoding.until = start + *period->to;
    if (period->skips_earlier) decoding.from = start + period->from;
    decoding.starts_exactly = period->skips_earlier;
  }
  std::vector<std::string> unmatched = read_selected(selection, source, sink);
  shortfall.unmatched = std::move(unmatched);
  return shortfall;
}

Shortfall Trace::read_with_markers(RecordSink& sink) {
  find_patches();
  DecodeOptions decoding = decoding_;
  decoding.reported.sleds = true;
  return build(decoding, sink);
}

}  // namespace pt2calls
