#include "pipeline/trace.h"

#include <numeric>

#include "calltree/calltree.h"
#include "calltree/plt_filter.h"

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

Shortfall Trace::read(RecordSink& sink) {
  Shortfall shortfall;
  PltFilter without_plt(context_.code, sink);
  shortfall.gaps = build_records(
      [&](TransferSink& transfers) {
        shortfall.losses = decode(recording_, symbolizer_, options_.decode, transfers);
      },
      symbolizer_.tables(), symbolizer_, context_.threads, options_.hides_plt ? without_plt : sink);
  return shortfall;
}

}  // namespace pt2calls
