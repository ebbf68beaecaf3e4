#pragma once

#include <string>
#include <vector>

#include "pipeline/trace.h"

namespace pt2calls {

// One warning for each missing file and each kind of loss, with its cost and its remedy.
std::vector<std::string> warnings_about(Trace& trace, const Shortfall& shortfall);

}  // namespace pt2calls
