#pragma once

#include <optional>
#include <vector>

#include "calltree/trace_position.h"
#include "model/record.h"

namespace pt2calls {

// How many instructions a thread has run, with an estimate for those in its gaps.
using ThreadProgress = Position<struct InThread>;

inline constexpr StackNumber kNoStack{~uint32_t{0}};

struct Frame {
  enum class Kind : uint8_t {
    kCall,
    kSignalHandler,  // `return_site` and `call_site` are where the thread may resume.
    kKernelEntry,    // It uses the two sites in the same way.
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
  bool is_inferred : 1 = false;   // Its call was not seen.
  bool began_in_gap : 1 = false;  // It was inferred after one, so its start is not known.
  // Frames that we know nothing of may lie between it and the one below.
  bool has_unknown_caller : 1 = false;
  bool has_expected_caller : 1 = false;  // Its return site is a guess.
  bool has_stopped : 1 = false;          // The thread has been in the kernel since it opened.
  bool is_unbound_stub : 1 = false;      // This PLT stub has jumped towards the lazy resolver.
  bool is_resolver : 1 = false;
  bool is_suspect : 1 = false;  // A transfer that no rule explains may have dropped it.
  // It and all frames below it were suspected twice, and stay guesses.
  bool was_suspected_twice : 1 = false;
  bool is_switching : 1 = false;  // It has loaded a stack pointer, and then made a tail call.
  // It may have returned while the decoder had lost its way in missing code.
  bool may_have_ended : 1 = false;
  // Its function still runs, but perhaps in a later call with another return site.
  bool may_be_later_call : 1 = false;
  bool makes_no_callbacks : 1 = false;  // Its code is missing, and this is known by its name.
  bool is_outermost : 1 = false;        // Its thread or program began in it.
  // A frame that opens with kNoStack takes the stack of the frame below it.
  StackNumber stack = kNoStack;
  TracePosition since;       // Tells this call from others at the same depth.
  ThreadProgress opened_at;  // A tail call keeps it.

  [[nodiscard]] bool is_hidden() const { return kind >= Kind::kSignalReturn; }
};

// Where a stopped thread should go on.
struct Resumption {
  SiteId next = kNoSite;
  SiteId system_call = kNoSite;  // If it stopped at one, which the kernel may restart.
};

// The frame of a signal handler or a kernel entry, which remembers where its thread should go on.
inline Frame interrupting_frame(FunctionId function, Frame::Kind kind, Resumption resumption,
                                TracePosition since) {
  return {.function = function,
          .return_site = resumption.next,
          .call_site = resumption.system_call != kNoSite ? resumption.system_call : resumption.next,
          .kind = kind,
          .since = since};
}

// Reads the resumption back from such a frame.
inline Resumption resumption_after(const Frame& entry) {
  return {entry.return_site, entry.call_site == entry.return_site ? kNoSite : entry.call_site};
}

// A call of setjmp or the like, to which a later jump may come back.
struct Checkpoint {
  size_t frame = 0;  // The index of its caller.
  TracePosition frame_since;
  SiteId site = kNoSite;
  TracePosition made_at;
  // musl's sigsetjmp calls setjmp and then returns. A jump to the checkpoint opens this again.
  std::optional<Frame> wrapper;
};

// A stay outside the address filter, during which frames may be dropped unseen.
struct Excursion {
  size_t frame = 0;  // The index of the frame that runs outside.
  TracePosition frame_since;
  size_t first_frame = 0;  // The outermost of the frames that would be dropped.
  TracePosition left_at;
  bool has_callbacks = false;
  bool is_reentered = false;  // One of those is a function that has been called further out.

  [[nodiscard]] bool is_live_in(const std::vector<Frame>& frames) const {
    return frame < frames.size() && frames[frame].since == frame_since;
  }
};

// The stack of a thread or a fiber, outermost frame first.
struct Stack {
  std::vector<Frame> frames;
  std::vector<Checkpoint> checkpoints;
  std::vector<Excursion> excursions;
};

}  // namespace pt2calls
