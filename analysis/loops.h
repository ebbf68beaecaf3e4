#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/flow_graph.h"

namespace pt2calls {

// A loop that went round at least once.
struct Loop {
  LinkAddress head;
  LinkAddress last_branch;  // The last of those that lead back to the head.
  uint64_t entries = 0;
  uint64_t trips = 0;  // In all. To leave the loop on its first line is none.
};

// In the order of their heads. `are_on_one_line` takes the indexes of two instructions.
std::vector<Loop> loops_in(const FlowGraph& graph,
                           const std::function<bool(size_t, size_t)>& are_on_one_line);

}  // namespace pt2calls
