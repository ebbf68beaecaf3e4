#pragma once

#include <cstdint>
#include <vector>

#include "analysis/flow_graph.h"

namespace pt2calls {

// A loop that went round at least once.
struct Loop {
  LinkAddress head;
  LinkAddress last_branch;  // The last of those that lead back to the head.
  uint64_t entries = 0;
  uint64_t trips = 0;  // In all. A test at the top that only leaves the loop is none.
};

// In the order of their heads.
std::vector<Loop> loops_in(const FlowGraph& graph);

}  // namespace pt2calls
