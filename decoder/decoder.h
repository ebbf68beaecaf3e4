#pragma once

#include <functional>

#include "decoder/losses.h"
#include "model/options.h"
#include "model/transfer.h"
#include "sideband/recording.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

// Places in the code that give a transfer each time that they are passed.
struct Marks {
  bool sleds = false;
  bool probes = false;
  bool instructions = false;
};

struct DecodeOptions {
  EngineChoice engine = EngineChoice::kCached;
  unsigned jobs = 1;
  PatchedSleds patched;
  Marks reported;
  bool keeps_doubtful_transfers = false;  // For trying a guess at the code.

  PerfTime from;                     // Segments that end earlier are skipped.
  bool starts_exactly = false;       // So are earlier transfers, as if the recording began then.
  PerfTime until = PerfTime::max();  // Decoding stops with the first transfer after this.

  std::function<void(const DecodeProgress&)> on_progress;
};

// Gives `sink` the transfers of all threads, in time order, on the calling thread. They are the
// same for any number of jobs.
Losses decode(const Recording& recording, Symbolizer& symbolizer, const DecodeOptions& options,
              TransferSink& sink);

}  // namespace pt2calls
