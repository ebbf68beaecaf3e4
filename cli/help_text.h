#pragma once

#include <CLI/CLI.hpp>

#include <string>

namespace pt2calls {

// What --help prints, for the program or for one of its commands.
std::string help_text(const CLI::App& command);

// Throws Error with a suggestion if `word` is neither a command nor a file, but is close to a
// command.
void refuse_mistyped_command(const CLI::App& program, const std::string& word);

// Why the parser has refused a command line, and where to find help.
std::string explain_refusal(const CLI::App& program, const CLI::ParseError& error);

}  // namespace pt2calls
