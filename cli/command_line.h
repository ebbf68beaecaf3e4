#pragma once

#include "cli/commands.h"

namespace pt2calls {

// Parses the arguments and runs the command that they name.
ExitStatus run_command_line(int argc, const char* const* argv);

}  // namespace pt2calls
