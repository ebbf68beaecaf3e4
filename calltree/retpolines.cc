// A retpoline calls into itself, overwrites or drops the return address, and returns. The inner
// call is not a real function call, and the return stands for a jump or for the outer return.
//
//   main > thunk             main calls the thunk in place of an indirect call of f
//   the thunk calls itself   main > thunk, and a hidden frame that would return to a trap
//   return to f              main > f, as if the thunk had jumped there

#include "calltree/rules.h"

namespace pt2calls {

bool enter_retpoline(StackBuilder& stacks, const Transfer& call) {
  if (!stacks.site(call.return_site).is_speculation_trap) return false;
  stacks.enter({.function = call.function, .kind = Frame::Kind::kRetpoline}, ViaKind::kCall);
  return true;
}

Transfer leave_retpolines(StackBuilder& stacks, Transfer transfer) {
  const std::vector<Frame>& frames = stacks.frames();
  while (transfer.kind == TransferKind::kReturn && !frames.empty() &&
         frames.back().kind == Frame::Kind::kRetpoline) {
    stacks.exit(ViaKind::kReturn);
    const bool is_return =
        frames.empty() || frames.back().return_site == transfer.to ||
        stacks.role_of(transfer.function) == Role::kSignalReturn ||
        (!stacks.site(transfer.to).is_entry && frames.back().function != transfer.function &&
         stacks.facts().call_before(transfer.to));
    if (!is_return) transfer.kind = TransferKind::kIndirectJump;
  }
  return transfer;
}

}  // namespace pt2calls
