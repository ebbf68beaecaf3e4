#include "decoder/cycle_scan.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/worker_pool.h"
#include "decoder/packet_clock.h"
#include "decoder/packet_scanner.h"
#include "decoder/run_placer.h"

namespace pt2calls {
namespace {

// The processor counts cycles at the frequency of the last CBR packet, and PacketClock turns them
// into time by that same frequency. So the frequency turns a call's time back into its cycles.
class CycleScanner {
 public:
  explicit CycleScanner(const Recording& recording) : recording_(recording) {}

  void scan(const TraceRange& range, std::span<const PerfTime> only_at) {
    SegmentReader reader(recording_.file.descriptor(), GapKind::kTruncated);
    const RunPlacer placer(recording_, *range.stream);
    reader.open(range);
    for (PerfTime end; const std::optional<Segment> segment = reader.next();) {
      const PerfTime start = std::exchange(end, end_time_of(*segment, recording_.config));
      const auto next = std::ranges::lower_bound(only_at, std::min(start, end));
      if (!only_at.empty() && (next == only_at.end() || *next > end)) continue;
      scan_packets(*segment, recording_.config, scanned_);
      time_stamps += scanned_.anchors.size();
      for (const Run& run : scanned_.runs) add(run, placer);
    }
  }

  CycleLog::Stretches stretches;
  uint64_t time_stamps = 0;

 private:
  void add(const Run& run, const RunPlacer& placer) {
    const std::span<const TimeAnchor> anchors = scanned_.anchors_of(run);
    if (!run.start || anchors.empty()) return;
    const Tsc start = run.starts_at_earliest ? run.earliest : anchors.front().time;
    const std::vector<CoreRatio>& ratios = scanned_.core_ratios;
    for (auto ratio = ratios.begin(); ratio != ratios.end(); ++ratio) {
      const Tsc from = std::max(start, ratio->since);
      const Tsc until =
          std::min(anchors.back().time, ratio + 1 == ratios.end() ? Tsc::max() : ratio[1].since);
      if (from <= until) add(from, until, ratio->to_bus, placer);
    }
  }

  void add(Tsc start, Tsc end, uint8_t core_ratio, const RunPlacer& placer) {
    const TraceConfig& config = recording_.config;
    const uint64_t tsc_ratio = non_turbo_ratio(config);
    if (!config.clock || tsc_ratio == 0 || core_ratio == 0) return;
    const double ticks_per_ns = std::ldexp(1, static_cast<int>(config.clock->shift)) /
                                static_cast<double>(config.clock->mult);
    const PerfTime from = perf_time_of(start, config);
    const PerfTime until = perf_time_of(end, config);
    for (const Placement& turn : placer.turns_between(from, until)) {
      const CycleLog::Stretch stretch{std::max(from, turn.from), std::min(until, turn.until),
                                      ticks_per_ns * core_ratio / static_cast<double>(tsc_ratio)};
      if (stretch.from <= stretch.until) stretches[turn.thread].push_back(stretch);
    }
  }

  const Recording& recording_;
  ScannedSegment scanned_;
};

}  // namespace

CycleLog scan_cycles(const Recording& recording, unsigned jobs, std::span<const PerfTime> only_at) {
  constexpr uint64_t kRangeBytes = 1 << 20;
  std::vector<TraceRange> ranges;
  for (const TraceStream& stream : recording.streams)
    std::ranges::copy(cut_into_ranges(stream, kRangeBytes, [](Tsc) { return false; }),
                      std::back_inserter(ranges));
  std::vector scanners(std::min<size_t>(jobs, ranges.size()), CycleScanner(recording));
  for_each_in_parallel(scanners.size(), jobs, [&](size_t first) {
    for (size_t index = first; index < ranges.size(); index += jobs)
      scanners[first].scan(ranges[index], only_at);
  });
  CycleLog::Stretches stretches;
  uint64_t time_stamps = 0;
  for (const CycleScanner& scanner : scanners) {
    time_stamps += scanner.time_stamps;
    for (uint32_t thread = 0; const auto& own : scanner.stretches.values())
      std::ranges::copy(own, std::back_inserter(stretches[ThreadId{thread++}]));
  }
  return {std::move(stretches), time_stamps};
}

}  // namespace pt2calls
