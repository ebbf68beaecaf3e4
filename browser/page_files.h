#pragma once

#include <span>
#include <string_view>

namespace pt2calls::browser {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

// The files of browser/page/, as they were when the program was built.
std::span<const PageFile> page_files();

}  // namespace pt2calls::browser
