#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

namespace pt2calls {

std::string man_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);
std::string zsh_completion(const CLI::App& app);

// Returns the option's spellings, such as -f and --format.
std::vector<std::string> flags_of(const CLI::Option& option);
// Empty for a flag. A choice is written {a,b}.
std::string value_of(const CLI::Option& option);

}  // namespace pt2calls
