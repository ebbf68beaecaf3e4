#pragma once

#include "model/record.h"
#include "sideband/recording.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

// For the views that describe a recording's files and code, and not only its calls.
struct RecordingFacts {
  const Recording& recording;
  Symbolizer& symbolizer;
  const TraceContext& context;
  bool is_raw = false;  // It has packets and nothing else.
};

}  // namespace pt2calls
