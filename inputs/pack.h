#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "inputs/raw_trace.h"

namespace pt2calls {

// A folder with a recording and all the files that it needs, which its pack.json lists.
struct Pack {
  std::string recording;
  decltype(SearchPlan::packed) files;
  std::optional<RawSetup> raw;
};

inline constexpr std::string_view kPackIndex = "pack.json";

// None if `path` is no pack. The paths in the result can be opened. Throws Error if it is damaged.
std::optional<Pack> read_pack(const std::string& path);
// The text of pack.json, for paths that are relative to the folder.
std::string index_of_pack(const Pack& pack);

}  // namespace pt2calls
