#pragma once

#include "browser/call_index.h"

namespace pt2calls::browser {

// Each gives an analysis balanced records from the index, a thread at a time, and finishes it. They
// are the records that a command with the same filter would give it.

// As --time does. XRay's overhead is taken out.
void read_period(const CallIndex& index, Tick from, Tick to, RecordSink& sink, Progress& progress);
// As --call does. XRay's overhead is taken out.
void read_call(const CallIndex& index, const LogEntry& frame, RecordSink& sink, Progress& progress);
// At least the frames of one function, the gaps, and the marks of XRay's overhead.
void read_function(const CallIndex& index, FunctionId function, RecordSink& sink,
                   Progress& progress);

}  // namespace pt2calls::browser
