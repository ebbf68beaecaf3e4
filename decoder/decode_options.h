#pragma once

#include "decoder/marks.h"
#include "model/options.h"

namespace pt2calls {

struct DecodeOptions {
  EngineChoice engine = EngineChoice::kCached;
  Marks marks;
  bool keeps_trail = false;  // Only the cached engine can.
  bool keeps_doubtful_transfers =
      false;  // Those before a mismatch, for trying a guess at the code.
};

}  // namespace pt2calls
