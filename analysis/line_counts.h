#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/flow_graph.h"
#include "model/code.h"

namespace pt2calls {

struct FileLine {
  std::string path;  // The full path, as it was when the program was built.
  uint32_t line = 0;

  friend bool operator==(const FileLine&, const FileLine&) = default;
  friend bool operator<(const FileLine& a, const FileLine& b) {
    return std::tie(a.path, a.line) < std::tie(b.path, b.line);
  }
};

FileLine with_whole_path(const SourceLine& source);

struct LineFigures {
  uint64_t count = 0;
  uint64_t insns = 0;
  uint64_t ns = 0;
};

using LineCounts = std::map<FileLine, LineFigures>;

// Adds a function's code to the lines that `lines_of` gives for each of its instructions, by index.
//
// A line counts as gcov counts it: once each time that the flow reaches it from another line, and
// once for each trip of a loop that lies within it.
void add_line_counts(const FlowGraph& graph,
                     const std::function<std::vector<FileLine>(size_t)>& lines_of,
                     LineCounts& lines);

}  // namespace pt2calls
