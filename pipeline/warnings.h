#pragma once

#include <string>
#include <vector>

#include "pipeline/trace.h"

namespace pt2calls {

struct LossSummary {
  bool has_lost_trace = false;
  std::vector<std::string> warnings;
};

// Has one warning for each missing file and each kind of loss, with its cost and its remedy.
LossSummary summarize(Trace& trace, const Shortfall& shortfall);

}  // namespace pt2calls
