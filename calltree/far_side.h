#pragma once

#include <algorithm>
#include <vector>

#include "calltree/call_habits.h"
#include "calltree/supposed_frames.h"

namespace pt2calls {

// A frame that another thread opened may seem to begin later than it ends, and then this is 0.
inline double insns_between(ThreadProgress from, ThreadProgress to) {
  return static_cast<double>(to - std::min(from, to));
}

// Adds to a frame's own instructions, and returns the surprise that it has lasted through them.
double grow_older(SupposedFrame& frame, double insns);

struct SeenFrame {
  FunctionId function{};
  RevealedCaller arrival;
  double insns = 0;  // From the thread's arrival in it until it ends or the next gap begins.
  bool is_recursive = false;  // The start has many frames of its function.
  double bits_for_inner_calls = 0;
  double bits_if_inner_frames_are_new = 0;  // For their calls and their lengths.
};

// The frames that the start after a gap shows, innermost first, and how surprising it is that
// frames begin, last or end in that gap.
class FarSide {
 public:
  FarSide(const UnknownStackStart& start, ThreadProgress gap_begin, const CodeTables& code,
          const CallHabits& habits);

  const SeenFrame& operator[](size_t index) const { return seen_[index]; }
  [[nodiscard]] const SeenFrame& back() const { return seen_.back(); }
  [[nodiscard]] size_t size() const { return seen_.size(); }

  [[nodiscard]] SupposedFrame new_frame(const SeenFrame& seen) const;
  [[nodiscard]] double bits_for_call(const SeenFrame& caller, FunctionId callee) const;
  // Like grow_older(), for the innermost frame that outlasts the gap.
  double outlast_gap(SupposedFrame& frame) const;
  [[nodiscard]] double bits_for_unseen_end(const SupposedFrame& frame) const;
  static double bits_for_seen_end(const SupposedFrame& frame, const SeenFrame& seen);

 private:
  const CallHabits& habits_;
  double gap_;
  std::vector<SeenFrame> seen_;
};

}  // namespace pt2calls
