#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/flow_graph.h"

namespace pt2calls {

// A loop that went round at least once.
struct Loop {
  LinkAddress head;
  LinkAddress last_branch;  // The last branch that leads back to the head.
  uint64_t entries = 0;
  // Over all entries. A pass that leaves at the loop's first line is not counted.
  uint64_t trips = 0;
};

// In the order of their heads. `are_on_one_line` takes the indexes of two instructions.
std::vector<Loop> loops_in(const FlowGraph& graph,
                           const std::function<bool(size_t, size_t)>& are_on_one_line);

}  // namespace pt2calls
