#pragma once

#include <vector>

#include "calltree/trace_position.h"

namespace pt2calls {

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
  bool is_guess : 1 = false;
  bool spans_gap : 1 = false;
  bool floats : 1 = false;  // Frames that we know nothing of may lie between it and the one below.
  bool is_unbound_stub : 1 = false;  // It has set out for the lazy resolver.
  bool is_resolver : 1 = false;
  TracePosition since;  // Tells this call from others at the same depth.

  [[nodiscard]] bool is_hidden() const { return kind >= Kind::kSignalReturn; }
};

// A call of setjmp or the like, to which a later jump may come back.
struct Checkpoint {
  size_t frame = 0;  // The index of its caller.
  TracePosition frame_since;
  SiteId site = kNoSite;
  TracePosition made_at;
};

// The stack of a thread or a fiber, outermost frame first.
struct Stack {
  std::vector<Frame> frames;
  std::vector<Checkpoint> checkpoints;
};

}  // namespace pt2calls
