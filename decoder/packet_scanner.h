#pragma once

#include "decoder/scanned_segment.h"
#include "decoder/segment.h"
#include "sideband/trace_config.h"

namespace pt2calls {

// Reads a segment's packets into `out`, whose memory it reuses. Both engines start from this, and
// so share one clock and one idea of where runs begin and end.
void scan_packets(const Segment& segment, const TraceConfig& config, ScannedSegment& out);

// When the segment ends, or PerfTime::max() if the trace does not say.
PerfTime end_time_of(const Segment& segment, const TraceConfig& config);

}  // namespace pt2calls
