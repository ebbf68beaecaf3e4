// A retpoline calls into itself, overwrites or drops the return address, and returns. The inner
// call is no call of a function, and the return stands for a jump or for the outer return.

#include "calltree/rules.h"

namespace pt2calls {

bool enter_retpoline(Scene& scene, const Transfer& call) {
  if (!scene.site(call.return_site).is_speculation_trap) return false;
  scene.enter({.function = call.function, .kind = Frame::Kind::kRetpoline}, ViaKind::kCall);
  return true;
}

bool leave_retpoline(Scene& scene, const Transfer& ret) {
  if (scene.frames().back().kind != Frame::Kind::kRetpoline) return false;
  scene.exit(ViaKind::kReturn);
  const bool is_return =
      scene.frames().empty() || scene.frames().back().return_site == ret.to ||
      scene.role_of(ret.function) == Role::kSignalReturn ||
      (!scene.site(ret.to).is_entry && scene.frames().back().function != ret.function &&
       scene.facts().call_before(ret.to));
  if (is_return) {
    on_return(scene, ret);
  } else {
    Transfer jump = ret;
    jump.kind = TransferKind::kIndirectJump;
    on_jump(scene, jump);
  }
  return true;
}

}  // namespace pt2calls
