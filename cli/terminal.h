#pragma once

#include <functional>

#include "base/output_file.h"
#include "cli/commands.h"

namespace pt2calls {

bool wants_colour(ColourChoice choice, const OutputFile& out);

// Runs `write`. If `out` is a terminal, what it writes there goes through the user's pager, and
// this returns when they have left that.
void write_paged(const ViewArguments& view, OutputFile& out, const std::function<void()>& write);

}  // namespace pt2calls
