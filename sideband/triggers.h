#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/units.h"

namespace pt2calls {

// The start of a call that `pt2calls record` has caught.
struct Trigger {
  PerfTime time;
  int32_t pid = 0;
  int32_t tid = 0;
};

// What to append to a finished perf.data. perf reads no further than its own last section.
std::string trailer_with(std::span<const Trigger> triggers);
// Empty if the file has no such trailer.
std::vector<Trigger> read_triggers(Bytes file);

}  // namespace pt2calls
