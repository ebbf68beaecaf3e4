#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pt2calls {

// Finds source files that have moved since the program was built.
struct SourceFiles {
  std::vector<std::pair<std::string, std::string>> path_map;  // From the old folder to the new.
  std::vector<std::string> folders;

  // The regular file that stands for `path`, if there is one.
  [[nodiscard]] std::optional<std::string> find(const std::string& path) const;
  // The result of find(), or else the path after `path_map` is applied.
  [[nodiscard]] std::string best_path_for(const std::string& path) const;
  // None if it is not found or is no text.
  [[nodiscard]] std::optional<std::vector<std::string>> lines_of(const std::string& path) const;
};

// With spaces for tabs.
std::string printable_source_line(std::string_view line);

}  // namespace pt2calls
