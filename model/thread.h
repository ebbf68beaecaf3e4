#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/units.h"

namespace pt2calls {

// One life of a thread: a reused tid is another Thread.
struct Thread {
  struct Name {
    PerfTime since;
    std::string comm;
  };

  int32_t pid = -1;
  int32_t tid = -1;
  std::optional<ThreadId> parent;  // The thread that made it, if the recording saw that.
  std::vector<Name> names;         // In time order.

  [[nodiscard]] std::string comm_at(PerfTime time) const;
};

}  // namespace pt2calls
