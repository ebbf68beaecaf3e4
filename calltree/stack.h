#pragma once

#include <optional>
#include <vector>

#include "model/units.h"

namespace pt2calls {

// Counts the transfers of all threads. It names the same event in both passes.
using TracePosition = Position<struct InTrace>;

struct Frame {
  enum class Kind : uint8_t {
    kCall,
    kSignalHandler,  // Its two sites are the ones at which the thread may resume.
    // These two have no records.
    kSignalReturn,  // Between a handler's return and sigreturn; keeps the handler's sites.
    kRetpoline,     // A retpoline's inner call.
  };

  FunctionId function{};
  SiteId return_site = kNoSite;
  SiteId call_site = kNoSite;
  Kind kind = Kind::kCall;
  bool is_watched : 1 = false;  // Its return needs more than the usual rule.
  bool is_guess : 1 = false;
  bool spans_gap : 1 = false;
  bool floats : 1 = false;  // Frames that we know nothing of may lie between it and the one below.
  bool is_unbound_stub : 1 = false;  // It has set out for the lazy resolver.
  bool is_resolver : 1 = false;
  TracePosition since;

  [[nodiscard]] bool is_hidden() const { return kind >= Kind::kSignalReturn; }
};

// A call of setjmp or the like, to which a later jump may come back.
struct Checkpoint {
  size_t frame = 0;  // The index of its caller.
  TracePosition frame_since;
  SiteId site = kNoSite;
  TracePosition made_at;
};

// One or more longjmps that were taken to land in their innermost candidate, and may not have.
struct Doubt {
  struct Rival {
    size_t drop = 0;        // If it is right, the thread is this many frames further out.
    TracePosition landing;  // Its checkpoint.
  };

  size_t frame = 0;           // The outermost one that the thread has come back to since.
  std::vector<Rival> rivals;  // By drop.
  std::vector<TracePosition> jumps;
  std::optional<TracePosition> landing;  // Once a rival has taken over from the innermost.
  bool is_entangled = false;             // Its rivals may come from more than one jump.
};

// The first pass's place in the list of callers that a stack's returns are revealing.
struct Revealing {
  size_t sighting = 0;
  size_t callers = 0;
};

// The stack of a thread or a fiber, outermost frame first.
struct Stack {
  std::vector<Frame> frames;
  std::vector<Checkpoint> checkpoints;
  // Only in the first pass.
  std::vector<Doubt> doubts;  // Outermost first.
  std::optional<Revealing> revealing;
};

}  // namespace pt2calls
