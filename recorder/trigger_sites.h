#pragma once

#include <string>
#include <vector>

#include "model/units.h"

namespace pt2calls {

// A thread has this many hardware breakpoints.
inline constexpr size_t kMostBreakpoints = 4;

// Where a trigger's function is in a running process.
struct TriggerSites {
  std::vector<Address> entries;
  // Its return instructions. Empty if they are not wanted, if they are too many to watch, or if it
  // may also leave by a tail call.
  std::vector<Address> returns;
};

// The names are as for the filters. Throws Error if they match no function, or too many.
TriggerSites find_trigger_sites(int32_t pid, const std::vector<std::string>& names,
                                bool needs_returns);

}  // namespace pt2calls
