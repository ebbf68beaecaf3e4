#pragma once

#include "xray/diff.h"

namespace pt2calls::xray {

// Gives each thread of the trace its partner in the log, if it has one; then come the log's
// threads that are left over.
std::vector<ThreadDiff> pair_threads(const TracedThreads& trace, const Log& log, IdNamer& namer);

}  // namespace pt2calls::xray
