#pragma once

#include <string>
#include <vector>

#include "pipeline/trace.h"

namespace pt2calls {

// Has one warning for each missing file and each kind of loss, with its cost and its remedy.
Summary summarize(Trace& trace, const Shortfall& shortfall);

}  // namespace pt2calls
