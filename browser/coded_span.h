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
  // Encoded as in record_code.h. The first record's time and instruction deltas are zero.
  std::string_view records;

  // Decodes a note. `records` points into it, so the note must outlive this.
  void read(std::string_view note);
};

// Makes a summarizer that writes a CodedSpan as each span's note.
std::unique_ptr<SpanSummarizer> make_span_coder(const TraceContext& context, bool nests_tail_calls);

}  // namespace pt2calls::browser
