#pragma once

#include "sideband/recording.h"
#include "symbolizer/search_plan.h"

namespace pt2calls {

// Some programs copy their code to huge pages, which they map over the original file. This makes
// such mappings refer to the file again, and notes the copies in the plan.
void see_through_copied_text(const Recording& recording, TaskEvents& events, SearchPlan& plan);

}  // namespace pt2calls
