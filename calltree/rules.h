#pragma once

// The stack rules. Each group is one file. A rule that returns bool says whether it applied.

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "calltree/scene.h"

namespace pt2calls {

// calls.cc: decides which rule a call, jump or return falls under.
void on_call(Scene& scene, const Transfer& call);
void on_jump(Scene& scene, const Transfer& jump);
void on_return(Scene& scene, const Transfer& ret);

// tail_calls.cc
void tail_call(Scene& scene, const Transfer& jump);

// retpolines.cc
bool enter_retpoline(Scene& scene, const Transfer& call);
bool leave_retpoline(Scene& scene, const Transfer& ret);

// exceptions.cc
bool land_exception(Scene& scene, const Transfer& jump);

// longjmp.cc
void note_checkpoint(Scene& scene);
// The index of the innermost live frame that called setjmp from `site`.
std::optional<size_t> frame_with_checkpoint(const Stack& stack, SiteId site);
bool land_at_checkpoint(Scene& scene, const Transfer& jump);
bool land_in_live_function(Scene& scene, const Transfer& jump);

// doubts.cc: the first pass weighs the candidates of ambiguous longjmps.
void add_doubt(Scene& scene, size_t frame, std::vector<Doubt::Rival> rivals);
void weigh_return(Scene& scene, const Transfer& ret);
// Closes the frames above the one at `index`, which a jump has landed in.
void land_in_frame(Scene& scene, size_t index);

// fibers.cc
void switch_stacks(Scene& scene, const Transfer& jump);
bool longjmp_to_fiber(Scene& scene, const Transfer& jump);

// signals.cc
void on_stop(Scene& scene, const Transfer& stop);
void on_resume(Scene& scene, const Transfer& start);
bool return_from_handler(Scene& scene, const Transfer& ret);

// transactions.cc
void on_transaction(Scene& scene, const Transfer& change);

// processes.cc
void on_fork(Scene& scene);
void on_first_start(Scene& scene, const Transfer& start);
void end_program(Scene& scene, ViaKind via);

// unseen_callers.cc: stacks whose outer frames opened before we were looking.
// The frames that a sighting shows, outermost first.
std::vector<Frame> frames_of(Scene& scene, const Sighting& sighting);
// For a thread that has no frames. `lost_at` is the transfer that lost the old ones.
void infer_stack(Scene& scene, SiteId site, TracePosition lost_at,
                 ViaKind innermost = ViaKind::kInferred);
void enter_unseen(Scene& scene, std::span<const Frame> frames, ViaKind innermost);
// The thread has come back to a frame that is not on its stack.
void come_back_to_unseen(Scene& scene, const Transfer& transfer, bool by_return);

// gaps.cc
void on_gap(Scene& scene, GapKind cause);
void on_start_after_gap(Scene& scene, const Transfer& start);

}  // namespace pt2calls
