#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "model/span_analysis.h"

namespace pt2calls {

// How the frame below a span moves among its inlined calls.
//
// The calls that lie wholly in the span are left to a worker. Those that reach beyond it have
// records, and where they begin or end the span is cut into parts.
//
//   a a a f b b f c c f b b b     a, b and c are inlined calls, and f is the frame's own code
//   ^     ^             ^         a and the last b have records; the first b and c lie in one part
struct ScopeNote {
  // A change of scope.
  struct Move {
    uint32_t site : 31;
    uint32_t is_loop : 1;
  };
  // The first move is always an edge.
  struct Edge {
    PerfTime time;
    uint32_t insns = 0;     // Since the span's first transfer.
    uint32_t transfer = 0;  // Its index in the span.
    uint32_t move = 0;
    uint32_t depth = 0;  // How many inlined calls with records are open after it.
  };

  void pack(std::string& notes) const;
  void unpack(std::string_view note);

  std::vector<Move> moves;
  std::vector<Edge> edges;
};

// Makes a ScopeNote of each span.
std::unique_ptr<SpanSummarizer> make_scope_noter(const TraceContext& context);

}  // namespace pt2calls
