#pragma once

#include <string>

#include "decoder/decoder.h"
#include "model/record.h"
#include "pipeline/patch_solver.h"

namespace pt2calls {

// In nanoseconds from the first traced instruction.
struct Period {
  uint64_t from = 0;
  std::optional<uint64_t> to;
  bool skips_earlier = false;  // Without decoding it, so that stacks at `from` are inferred.
};

struct TraceOptions {
  SearchOptions search;
  DecodeOptions decode;
  bool hides_plt = false;
  std::optional<Period> period;
  std::vector<std::string> xray_patched;  // Functions that the user says were patched.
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
  // Likewise, with a marker for each XRay sled, and with the trampolines and the PLT left in.
  Shortfall read_with_markers(RecordSink& sink);

  // Before the first read, and only if the options name no patched functions.
  void suggest_patched(PatchHint hint);
  // Whether the options name this function of XRay's as patched.
  [[nodiscard]] bool is_said_to_be_patched(Image& image, uint32_t function);

 private:
  void find_patches();
  PerfTime start_time();
  Shortfall build(const DecodeOptions& options, RecordSink& sink);

  TraceOptions options_;
  Recording recording_;
  Symbolizer symbolizer_;
  TraceContext context_;
  PatchHint hint_;
  bool knows_patches_ = false;
};

}  // namespace pt2calls
