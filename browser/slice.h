#pragma once

#include "analysis/span_outline.h"

namespace pt2calls::browser {

// A point on the timeline's axis, as TraceContext::reading_at() gives it.
using Tick = uint64_t;

// A frame from its enter to its exit.
struct Slice {
  Tick start = 0;
  Tick end = 0;
  FunctionId function{};
  uint32_t depth = 0;
  bool is_guess = false;
  bool has_gap = false;
  ViaKind entered = ViaKind::kCall;
  ViaKind left = ViaKind::kReturn;
};

// Slices of this many ticks or more are listed. The others are summed up as a skyline, in stretches
// of up to this length, each with the greatest depth at which a frame enters or exits in it.
inline constexpr uint64_t kLongSlice = SpanOutline::kLongCall;

// A period on a thread's track, such as a gap or time off the CPU, or several close ones merged.
struct Stretch {
  Tick start = 0;
  Tick end = 0;
  uint32_t value = 0;  // Of several, the highest.
  uint32_t count = 1;
};

}  // namespace pt2calls::browser
