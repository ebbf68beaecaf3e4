#pragma once

#include <limits>

#include "browser/call_index.h"

namespace pt2calls::browser {

// Each gives an analysis what a command with the same filter would, and finishes it. A large part
// of an unfiltered recording goes to the trace's workers, like that command. The rest is read from
// the logs, a thread at a time.

// As --time does. XRay's overhead is taken out.
void reduce_period(const CallIndex& index, Tick from, Tick to, Reducer& reducer,
                   Progress& progress);
// As --call does. XRay's overhead is taken out.
void read_call(const CallIndex& index, const LogEntry& frame, RecordSink& sink, Progress& progress);
// At least the calls of one function, the gaps, and the marks of XRay's overhead.
void reduce_function(const CallIndex& index, FunctionId function, Reducer& reducer,
                     Progress& progress);

inline constexpr Tick kLastTick = std::numeric_limits<Tick>::max();

}  // namespace pt2calls::browser
