#pragma once

#include <CLI/CLI.hpp>

#include <optional>
#include <string>
#include <vector>

#include "model/options.h"

namespace pt2calls {

// The options that choose which records a command shows.
void add_period(CLI::App& command, std::optional<TimeWindow>& period);
void add_selection(CLI::App& command, RecordSelection& selection);
bool is_filter(const CLI::Option* option);

CLI::Option* limit_to(const std::vector<std::string>& choices, CLI::Option* option);

// An option that can be repeated, and takes a list with commas or @FILE.
CLI::Option* add_patterns(CLI::App& command, const std::string& name,
                          std::vector<std::string>& patterns, const std::string& help);

}  // namespace pt2calls
