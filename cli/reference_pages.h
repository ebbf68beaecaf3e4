#pragma once

#include <CLI/CLI.hpp>

#include <string>

namespace pt2calls {

std::string man_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);
std::string zsh_completion(const CLI::App& app);

}  // namespace pt2calls
