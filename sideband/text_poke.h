#pragma once

#include <string>

#include "model/units.h"

namespace pt2calls {

// The kernel has rewritten some of its own code, as it does for jump labels and static calls.
struct TextPoke {
  PerfTime time;
  LinkAddress address;
  std::string new_bytes;
};

}  // namespace pt2calls
