#pragma once

#include <string>

#include "decoder/decoder.h"
#include "model/record.h"

namespace pt2calls {

struct TraceOptions {
  SearchOptions search;
  DecodeOptions decode;
  bool hides_plt = false;
};

// What a pass over the trace could not show.
struct Shortfall {
  Losses losses;
  GapCounts gaps{};

  [[nodiscard]] uint64_t gaps_of(GapCause cause) const { return gaps[index_of(cause)]; }
  [[nodiscard]] uint64_t all_gaps() const;
};

// A recording with its code: the whole path from perf.data to records.
class Trace {
 public:
  // Throws Error if the file cannot be used.
  Trace(const std::string& path, const TraceOptions& options);

  [[nodiscard]] const Recording& recording() const { return recording_; }
  [[nodiscard]] Symbolizer& symbolizer() { return symbolizer_; }
  [[nodiscard]] const TraceContext& context() const { return context_; }

  // Decodes all of the trace into `sink`, and finishes it.
  Shortfall read(RecordSink& sink);

 private:
  TraceOptions options_;
  Recording recording_;
  Symbolizer symbolizer_;
  TraceContext context_;
};

}  // namespace pt2calls
