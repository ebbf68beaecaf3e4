#pragma once

#include <string>
#include <string_view>

#include "cli/commands.h"

namespace pt2calls {

// Throws Error for a wrong command line, and whatever the command throws.
ExitStatus run_command_line(int argc, const char* const* argv);

// The man page or a completion script, made from the options: "man", "bash" or "zsh".
std::string reference_page(std::string_view kind);

}  // namespace pt2calls
