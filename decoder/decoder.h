#pragma once

#include "decoder/losses.h"
#include "model/transfer.h"
#include "sideband/recording.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

enum class EngineKind : uint8_t { kCached, kLibipt };

struct DecodeOptions {
  EngineKind engine = EngineKind::kCached;
  unsigned jobs = 1;
  PatchedSleds patched;
  bool reports_markers = false;
  // These two are for trying a guess at the code: the first skips the segments that end earlier.
  PerfTime from;
  bool keeps_doubtful_transfers = false;
};

// Gives `sink` the transfers of all threads, in time order, on the calling thread. They are the
// same for any number of jobs.
Losses decode(const Recording& recording, Symbolizer& symbolizer, const DecodeOptions& options,
              TransferSink& sink);

}  // namespace pt2calls
