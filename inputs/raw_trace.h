#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sideband/recording.h"
#include "symbolizer/search_plan.h"

namespace pt2calls {

// A file of code that the user has named, and where it was loaded.
struct CodeFile {
  std::string path;  // Absolute.
  bool is_elf = true;
  std::optional<Address> base;  // Of the lowest segment, or of the byte at `from`.
  FileOffset from;
  std::optional<FileOffset> to;
};

// What stands in for the sideband of a trace that has none.
struct RawSetup {
  std::vector<CodeFile> files;
  std::string cpu_model;
};

// Both throw Error.
RawSetup parse_raw_options(const RawTraceFiles& options);
Recording read_raw_trace(const std::string& path, const RawSetup& setup, SearchPlan& plan);

}  // namespace pt2calls
