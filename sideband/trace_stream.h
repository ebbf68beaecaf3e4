#pragma once

#include <vector>

#include "model/units.h"
#include "sideband/perf_format.h"

namespace pt2calls {

// A piece of trace in the file, without perf's padding.
struct TraceChunk {
  FileOffset offset;
  uint64_t size = 0;
  Tsc reference;            // A reading of the full TSC, of which packets hold 56 bits.
  bool loss_after = false;  // Trace is missing between this chunk and the next.
};

// The trace of one buffer: of a CPU, or of a thread if `cpu` is kNoCpu.
struct TraceStream {
  int32_t cpu = kNoCpu;
  int32_t tid = -1;
  std::vector<TraceChunk> chunks;

  [[nodiscard]] uint64_t size() const;
};

struct AuxtraceChunk {
  perf::Auxtrace record;  // With `size` cut to what the file holds.
  FileOffset offset;
};

// The kernel stopped tracing at `position` in the buffer of `cpu` or `tid`, for lack of room.
struct Truncation {
  int32_t cpu = kNoCpu;
  int32_t tid = -1;
  uint64_t position = 0;
};

// Sorts chunks into their buffers, strips their padding and marks where trace is missing.
std::vector<TraceStream> join_chunks(const std::vector<AuxtraceChunk>& chunks,
                                     const std::vector<Truncation>& truncations, bool is_snapshot);

}  // namespace pt2calls
