#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "browser/slice.h"
#include "model/span_analysis.h"

namespace pt2calls::browser {

// All that a track keeps of a span. Workers make it, so that the join has only to copy it in.
// They know neither the stack below the span nor the thread's count of instructions. So depths
// count from that stack, and ticks from the span's first call.
struct CodedSpan {
  struct Heading {
    PerfTime start;
    uint64_t ns = 0;
    uint64_t insns = 0;
    uint32_t records = 0;
    uint32_t calls = 0;
    uint32_t most_depth = 0;
    uint32_t functions = 0;
    uint32_t long_slices = 0;
    uint32_t stretches = 0;
  };

  Heading heading;
  std::vector<FunctionId> functions;
  std::vector<Slice> long_slices;
  std::vector<Stretch> skyline;
  std::string_view records;  // In record_code. The first is a step of zero.

  // `records` then points into the note.
  void read(std::string_view note);
};

// Its notes are coded spans.
std::unique_ptr<SpanSummarizer> make_span_coder(const TraceContext& context, bool nests_tail_calls);

}  // namespace pt2calls::browser
