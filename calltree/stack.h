#pragma once

#include <optional>
#include <vector>

#include "calltree/trace_position.h"
#include "model/record.h"

namespace pt2calls {

// How many instructions a thread has run, with an estimate for those in its gaps.
using Progress = Position<struct InThread>;

inline constexpr StackNumber kNoStack{~uint32_t{0}};

struct Frame {
  enum class Kind : uint8_t {
    kCall,
    kSignalHandler,  // Its two sites are the ones at which the thread may resume.
    kKernelEntry,    // Likewise.
    // These have no records.
    kSignalReturn,  // Between a handler's return and sigreturn; keeps the handler's sites.
    kRetpoline,     // A retpoline's inner call.
    kInnerCall,     // A call within clear_bhb_loop.
  };

  FunctionId function{};
  SiteId return_site = kNoSite;
  SiteId call_site = kNoSite;
  Kind kind = Kind::kCall;
  bool is_guess : 1 = false;
  bool spans_gap : 1 = false;
  bool floats : 1 = false;  // Frames that we know nothing of may lie between it and the one below.
  bool has_expected_caller : 1 = false;  // Its return site is a guess.
  bool has_stopped : 1 = false;          // The thread has been in the kernel since it opened.
  bool is_unbound_stub : 1 = false;      // It has set out for the lazy resolver.
  bool is_resolver : 1 = false;
  bool is_suspect : 1 = false;    // A transfer that no rule explains may have dropped it.
  bool is_disowned : 1 = false;   // That has happened twice, to it and to all below it.
  bool is_switching : 1 = false;  // It has loaded a stack pointer, and then made a tail call.
  StackNumber stack = kNoStack;   // If it opens without one, it takes that of the frame below.
  TracePosition since;            // Tells this call from others at the same depth.
  // When it opened. In a frame that describes the later side of a gap, until when it is open.
  Progress far_end;
  // Set if a floating frame was put on it: when it, and its callers with it, were last seen.
  Progress last_seen = Progress::max();

  [[nodiscard]] bool is_hidden() const { return kind >= Kind::kSignalReturn; }
};

// A call of setjmp or the like, to which a later jump may come back.
struct Checkpoint {
  size_t frame = 0;  // The index of its caller.
  TracePosition frame_since;
  SiteId site = kNoSite;
  TracePosition made_at;
  // musl's sigsetjmp calls setjmp and then returns. A jump to the checkpoint opens this again.
  std::optional<Frame> wrapper;
};

// The stack of a thread or a fiber, outermost frame first.
struct Stack {
  std::vector<Frame> frames;
  std::vector<Checkpoint> checkpoints;
};

}  // namespace pt2calls
