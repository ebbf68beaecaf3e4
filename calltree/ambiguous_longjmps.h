#pragma once

#include <optional>
#include <vector>

#include "calltree/later_facts.h"

namespace pt2calls {

// Finds where the ambiguous longjmps on one stack landed, from the returns that follow them.
class AmbiguousLongjmps {
 public:
  // Assumes that the jump lands in its innermost candidate, and keeps the others as alternatives.
  void add(StackBuilder& stacks, const Transfer& jump, LaterFacts& facts);
  // Call this before the rules see a return. It unwinds further if the return rules out the present
  // choice. `has_unseen_callers` means that the bottom frame may return anywhere.
  void weigh(StackBuilder& stacks, const Transfer& ret, bool has_unseen_callers, LaterFacts& facts);
  // Call this after any other jump has unwound to the frame at `index`.
  void note_unwinding(size_t index, LaterFacts& facts);
  void clear() { open_.clear(); }

 private:
  // A landing further out that the returns so far also allow.
  struct Alternative {
    size_t drop = 0;  // If it is the true landing, the thread is this many frames further out.
    TracePosition landing;  // The position of the setjmp call that it would return to.
  };
  // One longjmp whose landing is still open, or several that the same returns will settle.
  struct Open {
    size_t frame = 0;  // The outermost frame that the thread has come back to since the jump.
    std::vector<Alternative> alternatives;  // Sorted by `drop`.
    std::vector<TracePosition> jumps;
    // Set once an alternative has replaced the innermost candidate.
    std::optional<TracePosition> landing;
    bool is_entangled = false;  // Its alternatives may come from more than one jump.

    void add_alternatives(const std::vector<Alternative>& more, size_t further_drop);
    void take_jumps_of(Open& other);
  };

  void keep_or_settle(Open open, LaterFacts& facts);
  Open take_those_above(size_t index);

  std::vector<Open> open_;  // Outermost first.
};

}  // namespace pt2calls
