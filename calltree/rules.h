#pragma once

// The stack rules. Each group is one file, with a worked example at its top. A rule looks only at
// the thread's stack and the transfer. Where that is not enough it says so in its verdict, and the
// join decides from what comes later in the trace. A rule that returns no verdict did not apply.

#include <array>
#include <optional>
#include <vector>

#include "calltree/stack_builder.h"

namespace pt2calls {

struct Verdict {
  enum class Kind : uint8_t {
    // The rule has dealt with the transfer.
    kSettled,
    kUnwound,   // The thread went back to the frame at index `frame`.
    kNewStack,  // The thread has left its stack for good, or is at the bottom of a new one.
    // The thread returned from its outermost known frame, which reveals a caller.
    kReturnedToUnseen,
    kJumpedToUnseen,   // It left that frame by a jump, which may have skipped callers.
    kLeftUnseenFrame,  // It left a frame whose caller was not known, and has others below.

    // The rest are open questions. The join answers them, and then updates the stack.
    kUnknownStack,  // The thread has no frames, and is in the middle of a function.
    kStackSwitch,
    kEffect,              // OCaml takes a fiber off the stack, or puts one on.
    kLeftGoroutine,       // A call leaves a goroutine. Its frame has not been opened yet.
    kLongjmpAmongFibers,  // A longjmp may lead to another fiber, or stay on this stack.
    kAmbiguousLongjmp,    // Several live frames called setjmp from the jump's target.
    kExcursion,           // Code outside the address filter may drop frames unseen.
    kGapBegan,
    kGapEnded,
    kUnseenCall,  // After missing code, the thread is in a function that has no frame.
    // Since the thread last stopped, it has run code that the trace does not show.
    kResumedElsewhere,
  };

  Kind kind = Kind::kSettled;
  size_t frame = 0;

  [[nodiscard]] bool is_question() const { return kind >= Kind::kUnknownStack; }
};

// rules.cc: picks the rule for any transfer that has been through leave_retpolines().
Verdict apply_rules(StackBuilder& stacks, const Transfer& transfer);

// calls.cc
Verdict on_call(StackBuilder& stacks, const Transfer& call);
void open_called_frame(StackBuilder& stacks, const Transfer& call);
Verdict on_jump(StackBuilder& stacks, const Transfer& jump);
Verdict on_return(StackBuilder& stacks, const Transfer& ret);
// Handles a thread that runs off the end of one function into the next.
Verdict fall_through(StackBuilder& stacks, SiteId from, const Transfer& arrival);
// Closes the frames above the one at `index`.
Verdict unwind_to(StackBuilder& stacks, size_t index);

std::optional<size_t> innermost_frame_of(const Stack& stack, FunctionId function);
// The innermost frame that runs one of these parts of a runtime.
template <typename... Parts>
std::optional<size_t> innermost_part(StackBuilder& stacks, Parts... parts) {
  for (size_t index = stacks.frames().size(); index-- > 0;) {
    const RuntimePart part = stacks.part_of(stacks.frames()[index].function);
    if (((part == parts) || ...)) return index;
  }
  return std::nullopt;
}
// kLoadsStack or kSwapsStack if the transfer leaves the top frame with another stack pointer.
Role switch_made_by(StackBuilder& stacks, const Transfer& transfer);

// unexplained.cc
Verdict land_unexplained(StackBuilder& stacks, const Transfer& transfer);
void suspect_all_frames(StackBuilder& stacks);
void clear_suspicion(StackBuilder& stacks);
void mark_guesses_from(StackBuilder& stacks, size_t index);

// runtimes/go.cc
bool leaves_goroutine(StackBuilder& stacks, const Transfer& call);
void park_goroutine(StackBuilder& stacks, const Transfer& call);
void leave_scheduler(StackBuilder& stacks);
Verdict on_gogo(StackBuilder& stacks, const Transfer& jump);

// runtimes/ocaml.cc
std::optional<Verdict> on_ocaml_jump(StackBuilder& stacks, const Transfer& jump);

// tail_calls.cc
void tail_call(StackBuilder& stacks, const Transfer& jump);

// retpolines.cc
bool enter_retpoline(StackBuilder& stacks, const Transfer& call);
// If the transfer is a retpoline's return, gives the return or jump that it stands for.
Transfer leave_retpolines(StackBuilder& stacks, Transfer transfer);

// exceptions.cc
// The innermost frame whose present call the exception tables send to the jump's target.
std::optional<size_t> frame_that_catches(StackBuilder& stacks, const Transfer& jump);
std::optional<Verdict> land_exception(StackBuilder& stacks, const Transfer& jump);

// longjmp.cc
void note_checkpoint(StackBuilder& stacks);
// The index of the innermost live frame that called setjmp from `site`.
std::optional<size_t> frame_with_checkpoint(const Stack& stack, SiteId site);
// Whether the frame at `index`, or one above it, has called setjmp.
bool has_checkpoint_from(Stack& stack, size_t index);
// The live checkpoints at `site`, innermost first.
std::vector<Checkpoint> checkpoints_at(Stack& stack, SiteId site);
// Handles a jump out of longjmp itself that stays on this stack.
Verdict land_longjmp(StackBuilder& stacks, const Transfer& jump);
std::optional<Verdict> land_at_checkpoint(StackBuilder& stacks, const Transfer& jump);
std::optional<Verdict> land_in_live_function(StackBuilder& stacks, const Transfer& jump);
// Answers kAmbiguousLongjmp. `landing` is the checkpoint that later returns bear out, if any.
void settle_longjmp(StackBuilder& stacks, const Transfer& jump,
                    std::optional<TracePosition> landing);

// fibers.cc
Verdict leave_for_other_stack(StackBuilder& stacks);
bool may_longjmp_to_fiber(StackBuilder& stacks, const Transfer& jump);

// signals.cc
// Whether the thread is between a handler's return and its sigreturn.
bool is_in_signal_return(StackBuilder& stacks);
void note_kernel_visit(StackBuilder& stacks);
void on_stop(StackBuilder& stacks, const Transfer& stop);
Verdict on_resume(StackBuilder& stacks, const Transfer& start);
bool return_from_handler(StackBuilder& stacks, const Transfer& ret);

// kernel.cc
Verdict start_in_kernel(StackBuilder& stacks, const Transfer& start);
Verdict return_from_kernel_entry(StackBuilder& stacks);
void on_trace_off(StackBuilder& stacks);
// Handles a call instruction in the kernel that is not a real function call. Returns false for any
// other call.
bool make_false_kernel_call(StackBuilder& stacks, const Transfer& call);
// How many of the frames lie below all of the kernel's.
size_t count_user_frames(StackBuilder& stacks, const std::vector<Frame>& frames);

// transactions.cc
void on_transaction(StackBuilder& stacks, const Transfer& change);

// processes.cc
void on_fork(StackBuilder& stacks);
Verdict on_first_start(StackBuilder& stacks, const Transfer& start);
Verdict end_program(StackBuilder& stacks, ViaKind via);

// unseen_callers.cc: the thread has come back to a frame that is not on its stack.
Verdict come_back_to_unseen(StackBuilder& stacks, const Transfer& transfer, bool by_return);

// address_filters.cc
// Whether code that the trace does not show can get to `site` only by calling it.
bool is_way_in_by_call(StackBuilder& stacks, SiteId site);
Verdict on_leaving_filter(StackBuilder& stacks, const Transfer& leave);
Verdict on_start_under_filter(StackBuilder& stacks, const Transfer& start);
std::optional<Verdict> return_across_filter(StackBuilder& stacks, const Transfer& ret);
std::optional<Verdict> jump_out_of_filter(StackBuilder& stacks, const Transfer& jump);
// For frames from `index` up that are about to be unwound. Untraced code among them may have
// stopped the unwinding for a while, so those above it may have ended earlier.
void doubt_frames_beyond_untraced_code(StackBuilder& stacks, size_t index);

// excursions.cc
Verdict begin_excursion(StackBuilder& stacks, const Transfer& leave);
// An untraced signal handler may leave by longjmp.
Verdict begin_excursion_at_interrupt(StackBuilder& stacks);
// Returns whether the call's place on the stack is a guess.
bool note_call_from_outside(StackBuilder& stacks, FunctionId function);
// The top frame has come back into the filter.
void end_excursion(StackBuilder& stacks);
// These two are for excursions from which the thread will not come back.
void give_up_excursions_above(StackBuilder& stacks, size_t index);
void give_up_all_excursions(StackBuilder& stacks, bool has_exited);

// missing_code.cc
// Whether the PLT stub leads to one of the C library's functions that never call the program.
bool makes_no_callbacks(const Function& stub);
// For a compressed return whose call the decoder has not seen.
void lose_return_in_missing_code(StackBuilder& stacks);
// Returns false if the thread has no frames that could outlast the gap.
bool wait_in_missing_code(StackBuilder& stacks);
Verdict come_back_from_missing_code(StackBuilder& stacks, const Transfer& start);
// For a return that does not fit the top frame, in a thread that has been in missing code.
std::optional<Verdict> return_near_missing_code(StackBuilder& stacks, const Transfer& ret);

// gaps.cc
void mark_frames_across_gap(StackBuilder& stacks);
Verdict on_gap(StackBuilder& stacks, const Transfer& gap);
Verdict on_gap_end(StackBuilder& stacks, const Transfer& start);
// Replaces a transfer whose verdict is kResumedElsewhere with a gap and a start at its target.
std::array<Transfer, 2> hole_before(StackBuilder& stacks, const Transfer& arrival, GapKind cause);

}  // namespace pt2calls
