#pragma once

#include <string>
#include <vector>

#include "model/units.h"
#include "recorder/request.h"

namespace pt2calls {

// A thread has four hardware breakpoints. In a command that we start, ptrace keeps the one that we
// used to stop at its entry point.
inline size_t breakpoints_for(const RecordRequest& request) { return request.pid ? 4 : 3; }

// Where a trigger's function is in a running process.
struct TriggerSites {
  std::vector<Address> entries;
  // Its return instructions. Empty if they are not wanted, if they are too many to watch, or if it
  // may also leave by a tail call.
  std::vector<Address> returns;
};

// The names are as for the filters. Throws Error if they match no function, or too many.
TriggerSites find_trigger_sites(int32_t pid, const RecordRequest& request);

}  // namespace pt2calls
