#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/flow_graph.h"
#include "analysis/line_counts.h"
#include "analysis/loops.h"
#include "model/record.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

// The code of some functions, with its counts.
struct Annotation {
  struct Row {
    CountedInstruction instruction;
    std::optional<FileLine> line;  // In the annotated function, also for what was inlined there.
    std::vector<FunctionId>
        inlined;  // The calls between that and the instruction, outermost first.
    std::vector<TakenBranch> targets;   // Of an indirect call or jump, the most frequent first.
    std::optional<Loop> loop;           // That begins here.
    std::optional<FileLine> loop_line;  // That of its branch back.
    bool is_loop_inlined = false;       // Then it is no loop of the annotated source.
  };

  // One real function, of which an inlined one has only some rows.
  struct Body {
    FunctionId function{};
    std::vector<Row> rows;
  };

  std::vector<FunctionId> functions;  // Those that were asked for and ran.
  std::vector<Body> bodies;
  LineCounts lines;
  uint64_t insns = 0;
  uint64_t ns = 0;
  uint64_t calls = 0;  // Of the real functions among them.
  bool is_partial = false;
};

// `is_wanted` is asked about inlined functions too.
Annotation annotate(const CodeCounts& counts, const std::function<bool(FunctionId)>& is_wanted,
                    Symbolizer& symbolizer, const TraceContext& context);

}  // namespace pt2calls
