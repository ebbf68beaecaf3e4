#pragma once

#include "sideband/recording.h"
#include "symbolizer/search_plan.h"

namespace pt2calls {

// In containers one path can stand for several files. perf lists a build-id for each, but not which
// mapping it belongs to. This gives each module the first build-id whose file has a segment that
// exactly fits the mapping.
void tell_same_path_files_apart(Recording& recording, const TaskEvents& events,
                                const SearchPlan& plan);

}  // namespace pt2calls
