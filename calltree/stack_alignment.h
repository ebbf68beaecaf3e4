#pragma once

#include <optional>
#include <span>
#include <vector>

#include "calltree/far_side.h"

namespace pt2calls {

// The frames of a start are numbered outwards: the thread starts in frame 0, and comes back to the
// others. These say that some of them began in an earlier gap.
struct RevealedFrames {
  StartId found_at{};
  uint32_t first = 0;
  uint32_t last = 0;
  bool first_is_distant = false;  // Its callee ended in a gap, so no return leads to it.
  bool last_is_kept = false;      // It is older than that gap, so that all callers are known now.
};

// How the frames of a start fit on the stack from before its gap.
struct StackAlignment {
  double bits = 0;  // How surprising the theory is with it.
  size_t theory = 0;
  uint32_t ended = 0;  // How many of the theory's frames end in the gap.
  uint32_t begun = 0;  // How many of the start's frames begin in it.
  std::optional<KeptFrame> kept;
  std::vector<RevealedFrames> revealed;
  SupposedFrame outermost;  // The start's outermost frame, on the stack that this fit gives it.
};

struct StackTheory {
  double bits = 0;
  SupposedFrameId innermost = kNoSupposedFrame;
};

struct SearchLimits {
  size_t fits = 0;
  size_t steps = 0;  // Deep recursion has a great many fits. After this the best so far are taken.
  // A higher limit, for as long as no fit has matched a frame of the start with an old one.
  size_t steps_to_match = 0;
};

// Finds the likeliest fits that the return addresses allow. The best comes first, and no two leave
// the same stack.
std::vector<StackAlignment> align_stacks(std::span<const StackTheory> theories,
                                         const SupposedFrames& frames, ThreadProgress gap_begin,
                                         StartId start, const LaterFacts& facts,
                                         const CodeTables& code, const CallHabits& habits,
                                         SearchLimits limits);

}  // namespace pt2calls
