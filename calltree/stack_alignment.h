#pragma once

#include <absl/hash/hash.h>

#include <optional>
#include <vector>

#include "calltree/call_habits.h"
#include "calltree/later_facts.h"

namespace pt2calls {

enum class SupposedFrameId : uint32_t {};
inline constexpr SupposedFrameId kNoSupposedFrame{~uint32_t{0}};

// A frame in a theory of a thread's stack. Theories share their outer frames.
struct SupposedFrame {
  FunctionId function{};
  // Without one, frames that have not been seen yet may lie between it and the outer one.
  SiteId return_site = kNoSite;
  SupposedFrameId outer = kNoSupposedFrame;
  std::optional<StartId> found_at;  // The start at which it and those unseen callers are opened.
  bool is_outermost = false;        // Its thread began in it.
  ThreadProgress since;
  // For how long it has been the innermost of the frames that reach a gap.
  double own_insns = 0;
  double bits_for_unseen_callers = 0;  // Charged in advance, and given back when they are seen.
  uint64_t shape = 0;                  // A hash of this frame and its callers.
};

class SupposedFrames {
 public:
  explicit SupposedFrames(const std::shared_ptr<PageCache>& pages) : frames_(pages) {}

  SupposedFrame operator[](SupposedFrameId id) const { return frames_[index_of(id)]; }
  [[nodiscard]] uint64_t shape_of(const SupposedFrame& frame) const {
    return absl::HashOf(frame.outer == kNoSupposedFrame ? 0 : (*this)[frame.outer].shape,
                        frame.function, frame.return_site);
  }
  SupposedFrameId add(SupposedFrame frame) {
    frame.shape = shape_of(frame);
    frames_.push_back(frame);
    return static_cast<SupposedFrameId>(frames_.size() - 1);
  }

 private:
  PagedVector<SupposedFrame> frames_;
};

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
};

// Finds the likeliest fits that the return addresses allow, for theories that are sorted by their
// bits. The best comes first, and no two leave the same stack.
std::vector<StackAlignment> align_stacks(std::span<const StackTheory> theories,
                                         const SupposedFrames& frames, ThreadProgress gap_begin,
                                         StartId start, const LaterFacts& facts,
                                         const CodeTables& code, const CallHabits& habits,
                                         SearchLimits limits);

// Adds to a frame's own instructions, and returns the surprise that it has lasted through them.
double grow_older(SupposedFrame& frame, double insns);

}  // namespace pt2calls
