#pragma once

#include "decoder/marks.h"
#include "model/options.h"

namespace pt2calls {

struct DecodeOptions {
  EngineChoice engine = EngineChoice::kCached;
  Marks marks;
  bool keeps_trail = false;  // Only the cached engine can keep a BlockTrail.
  // Keeps the transfers just before a mismatch, which helps to test a guess about the code.
  bool keeps_doubtful_transfers = false;
};

}  // namespace pt2calls
