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
};

// Gives `sink` the transfers of all threads, in time order, on the calling thread. They are the
// same for any number of jobs.
Losses decode(const Recording& recording, Symbolizer& symbolizer, const DecodeOptions& options,
              TransferSink& sink);

}  // namespace pt2calls
