#pragma once

#include "sideband/recording.h"
#include "symbolizer/search_plan.h"

namespace pt2calls {

// Some programs copy their code to huge pages, which they map where the file was. This makes such
// mappings show the file still, and notes them in the plan.
void see_through_copied_text(const Recording& recording, TaskEvents& events, SearchPlan& plan);

}  // namespace pt2calls
