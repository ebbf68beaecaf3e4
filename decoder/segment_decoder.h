#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "decoder/decoder.h"
#include "decoder/engine.h"
#include "decoder/run_placer.h"

namespace pt2calls {

struct DecodedSegment {
  // One thread's transfers, which end at index `end` and count instructions from zero.
  struct Part {
    ThreadId thread{};
    std::optional<uint32_t> execs;  // Of its process, if the part has any code.
    uint64_t off_cpu_ns = 0;
    size_t end = 0;
  };

  std::vector<Transfer> transfers;  // In time order.
  std::vector<Part> parts;          // None is empty.
  Losses losses;
};

// Takes a segment all the way to timed transfers of known threads. One for each worker.
class SegmentDecoder {
 public:
  SegmentDecoder(const Recording& recording, Symbolizer& symbolizer, const DecodeOptions& options);

  // Reuses the memory of `out`.
  void decode(const Segment& segment, const TraceStream& stream, DecodedSegment& out);

 private:
  void decode_run(const Run& run, RunPlacer& placer, DecodedSegment& out);
  void add_gaps_of_other_turns(const Run& run, const RunPlacer& placer, DecodedSegment& out);

  const Recording& recording_;
  Symbolizer& symbolizer_;
  DecodeOptions options_;
  std::unique_ptr<Engine> engine_;
  ScannedSegment scanned_;
  std::vector<uint64_t> progress_;
  PerfTime now_;
};

}  // namespace pt2calls
