#pragma once

#include "xray/diff.h"

namespace pt2calls::xray {

// Pairs each thread of the trace with a thread of the log, if one fits. The log's unpaired threads
// come last.
std::vector<ThreadDiff> pair_threads(const TracedThreads& trace, const Log& log, IdNamer& namer);

}  // namespace pt2calls::xray
