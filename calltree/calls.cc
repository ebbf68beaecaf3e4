#include "calltree/rules.h"

namespace pt2calls {
namespace {

// Code that only passes control on, and belongs to whichever frame jumps into it.
bool is_glue(Role role) { return role == Role::kLazyBinding || role == Role::kThunk; }

// A jump or a return that may leave for another frame or another stack.
bool leave_abruptly(Scene& scene, const Transfer& transfer) {
  const bool to_entry = scene.site(transfer.to).is_entry;
  // A stripped cold part can start with a landing pad, and then looks like a function.
  if (land_exception(scene, transfer)) return true;
  const Role role = scene.role_of(scene.frames().back().function);
  const bool is_longjmp = role == Role::kLoadsStack && transfer.kind != TransferKind::kReturn;
  if (is_longjmp && !to_entry && longjmp_to_fiber(scene, transfer)) return true;
  if (!to_entry && land_at_checkpoint(scene, transfer)) return true;
  if (is_longjmp && !to_entry) {
    if (!land_in_live_function(scene, transfer)) come_back_to_unseen(scene, transfer, false);
    return true;
  }
  if (role == Role::kSwapsStack || (role == Role::kLoadsStack && !is_longjmp)) {
    switch_stacks(scene, transfer);
    return true;
  }
  return false;
}

bool return_past_frames(Scene& scene, const Transfer& ret) {
  const std::vector<Frame>& frames = scene.frames();
  for (size_t i = frames.size(); i-- > 0;) {
    if (frames[i].return_site != ret.to || frames[i].kind != Frame::Kind::kCall) continue;
    land_in_frame(scene, i);
    scene.exit(ViaKind::kReturn);
    return true;
  }
  return false;
}

}  // namespace

void on_call(Scene& scene, const Transfer& call) {
  if (enter_retpoline(scene, call)) return;
  scene.enter({.function = call.function,
               .return_site = call.return_site,
               .call_site = call.from,
               .since = scene.position()},
              ViaKind::kCall);
  note_checkpoint(scene);
}

void on_jump(Scene& scene, const Transfer& jump) {
  if (scene.frames().empty()) {
    infer_stack(scene, jump.to, scene.position());
    return;
  }
  if (!scene.is_plain(jump.function) && is_glue(scene.role_of(jump.function))) {
    if (scene.role_of(jump.function) == Role::kLazyBinding)
      scene.frames().back().is_unbound_stub = true;
    return;
  }
  const Frame top = scene.frames().back();
  if (jump.function == top.function) return;
  // setcontext ends its unwind entry where it changes stacks, so stripped it looks like two
  // functions.
  if (jump.kind == TransferKind::kJump && top.is_watched &&
      switches_stacks(scene.role_of(top.function)) &&
      !scene.code().functions[jump.function].has_symbol) {
    return;
  }
  const bool is_usual =
      scene.site(jump.to).is_entry && scene.is_plain(top.function) && scene.is_plain(jump.function);
  if (jump.kind != TransferKind::kJump && !is_usual) {
    if (leave_abruptly(scene, jump)) return;
    // vfork returns by a jump, and so does code that popped its return address.
    if (jump.to == top.return_site && top.kind == Frame::Kind::kCall) {
      on_return(scene, jump);
      return;
    }
    // __builtin_longjmp is written out in its caller.
    if (!scene.site(jump.to).is_entry && scene.role_of(top.function) == Role::kOrdinary &&
        land_in_live_function(scene, jump)) {
      return;
    }
  }
  tail_call(scene, jump);
}

void on_return(Scene& scene, const Transfer& ret) {
  if (scene.frames().empty()) {
    infer_stack(scene, ret.to, scene.position());
    return;
  }
  if (leave_retpoline(scene, ret) || return_from_handler(scene, ret)) return;
  const bool may_switch = switches_stacks(scene.role_of(scene.frames().back().function));
  if (may_switch && leave_abruptly(scene, ret)) return;
  weigh_return(scene, ret);

  const Frame top = scene.frames().back();
  if (top.return_site == ret.to) {
    scene.exit(ViaKind::kReturn);
    // A function that ends with a call falls through into the next when that returns.
    if (scene.frames().empty() || scene.frames().back().function != ret.function) {
      on_jump(scene, {.from = top.call_site,
                      .to = ret.to,
                      .function = ret.function,
                      .kind = TransferKind::kJump});
    }
  } else if (top.return_site == kNoSite) {
    come_back_to_unseen(scene, ret, true);
  } else if (return_past_frames(scene, ret) || leave_abruptly(scene, ret)) {
    return;
  } else if (scene.site(ret.to).is_entry) {
    tail_call(scene, ret);  // push, then ret.
  } else {
    // The frames that we believed in were wrong.
    for (Frame& frame : scene.frames()) frame.is_guess = true;
    scene.take_stack(ViaKind::kUnwind);
    infer_stack(scene, ret.to, scene.position());
  }
}

}  // namespace pt2calls
