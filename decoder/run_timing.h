#pragma once

#include <span>

#include "decoder/scanned_segment.h"
#include "sideband/trace_config.h"

namespace pt2calls {

// A run that has been walked.
struct WalkedRun {
  const Run& run;
  std::span<const TimeAnchor> anchors;
  std::span<const uint32_t> progress;  // Of the whole segment.
  uint64_t insns = 0;
  PerfTime not_before;
  PerfTime not_after;
};

// Gives a run's transfers their times, and returns the time of its end.
//
// Between anchors, time is spread by instruction count. Before the first anchor and after the
// last, the kernel has an unknown share of it, so instructions there get one TSC tick each.
PerfTime spread_time(const WalkedRun& walked, const TraceConfig& config,
                     std::span<Transfer> transfers);

}  // namespace pt2calls
