// A call opens a frame, and a return closes the frame whose return address it goes to. Names play
// no part. This file also decides which other rule an unusual jump or return falls under.
//
//   call a from main        main > a        a will return to main+5
//   call b from a           main > a > b    b will return to a+9
//   return to main+5        main            b is unwound, and a returns

#include "calltree/rules.h"

namespace pt2calls {
namespace {

// Code that only passes control on, and belongs to whichever frame jumps into it.
bool is_glue(Role role) { return role == Role::kLazyBinding || role == Role::kThunk; }

// A jump or a return that may leave for another frame or another stack.
std::optional<Verdict> leave_abruptly(StackBuilder& stacks, const Transfer& transfer) {
  // A stripped cold part can start with a landing pad, and then looks like a function.
  if (const auto verdict = land_exception(stacks, transfer)) return verdict;
  const Role role = stacks.role_of(stacks.frames().back().function);
  const bool is_longjmp = role == Role::kLoadsStack && transfer.kind != TransferKind::kReturn;
  if (!stacks.site(transfer.to).is_entry) {
    if (is_longjmp) {
      return may_longjmp_to_fiber(stacks, transfer) ? Verdict{Verdict::Kind::kLongjmpAmongFibers}
                                                    : land_longjmp(stacks, transfer);
    }
    if (const auto verdict = land_at_checkpoint(stacks, transfer)) return verdict;
  }
  if (switches_stacks(role) && !is_longjmp) return leave_for_other_stack(stacks);
  return std::nullopt;
}

std::optional<Verdict> return_past_frames(StackBuilder& stacks, const Transfer& ret) {
  const std::vector<Frame>& frames = stacks.frames();
  for (size_t i = frames.size(); i-- > 0;) {
    if (frames[i].return_site != ret.to || frames[i].kind != Frame::Kind::kCall) continue;
    const Verdict verdict = unwind_to(stacks, i);
    stacks.exit(ViaKind::kReturn);
    return verdict;
  }
  return std::nullopt;
}

// An indirect jump that is not plainly a tail call.
std::optional<Verdict> jump_abruptly(StackBuilder& stacks, const Transfer& jump) {
  const Frame top = stacks.frames().back();
  const bool to_entry = stacks.site(jump.to).is_entry;
  if (to_entry && is_plain(stacks.role_of(top.function)) && is_plain(stacks.role_of(jump.function)))
    return land_exception(stacks, jump);
  if (const auto verdict = leave_abruptly(stacks, jump)) return verdict;
  // vfork returns by a jump, and so does code that popped its return address.
  if (jump.to == top.return_site && top.kind == Frame::Kind::kCall) return on_return(stacks, jump);
  // __builtin_longjmp is written out in its caller.
  if (!to_entry && stacks.role_of(top.function) == Role::kOrdinary)
    return land_in_live_function(stacks, jump);
  return std::nullopt;
}

}  // namespace

Verdict unwind_to(StackBuilder& stacks, size_t index) {
  stacks.exit_to(index + 1, ViaKind::kUnwind);
  return {Verdict::Kind::kUnwound, index};
}

void on_call(StackBuilder& stacks, const Transfer& call) {
  if (enter_retpoline(stacks, call)) return;
  stacks.enter({.function = call.function,
                .return_site = call.return_site,
                .call_site = call.from,
                .since = stacks.position()},
               ViaKind::kCall);
  note_checkpoint(stacks);
}

Verdict on_jump(StackBuilder& stacks, const Transfer& jump) {
  if (stacks.frames().empty()) return {Verdict::Kind::kUnknownStack};
  Frame& top = stacks.frames().back();
  const Role role = stacks.role_of(jump.function);
  if (role == Role::kLazyBinding) top.is_unbound_stub = true;
  if (is_glue(role) || jump.function == top.function) return {};
  if (jump.kind != TransferKind::kJump) {
    if (const auto verdict = jump_abruptly(stacks, jump)) return *verdict;
  } else if (switches_stacks(stacks.role_of(top.function)) &&
             !stacks.code().functions[jump.function].has_symbol) {
    // setcontext ends its unwind entry where it changes stacks, so stripped it looks like two
    // functions.
    return {};
  }
  tail_call(stacks, jump);
  return {};
}

Verdict fall_through(StackBuilder& stacks, SiteId from, const Transfer& arrival) {
  return on_jump(
      stacks,
      {.from = from, .to = arrival.to, .function = arrival.function, .kind = TransferKind::kJump});
}

Verdict on_return(StackBuilder& stacks, const Transfer& ret) {
  if (stacks.frames().empty()) return {Verdict::Kind::kUnknownStack};
  if (return_from_handler(stacks, ret)) return {};
  const Frame top = stacks.frames().back();
  if (switches_stacks(stacks.role_of(top.function))) {
    if (const auto verdict = leave_abruptly(stacks, ret)) return *verdict;
  }
  if (top.return_site == ret.to) {
    stacks.exit(ViaKind::kReturn);
    if (!stacks.frames().empty() && stacks.frames().back().function == ret.function) return {};
    // A function that ends with a call falls through into the next when that returns.
    return fall_through(stacks, top.call_site, ret);
  }
  if (top.return_site == kNoSite) return come_back_to_unseen(stacks, ret, true);
  if (const auto verdict = return_past_frames(stacks, ret)) return *verdict;
  if (const auto verdict = leave_abruptly(stacks, ret)) return *verdict;
  if (stacks.site(ret.to).is_entry) {
    tail_call(stacks, ret);  // push, then ret.
    return {};
  }
  // Tracing can pause in one system call and go on in a later one at the same address. Only a
  // return then shows that the stack has changed.
  if (stacks.thread().has_guessed || (top.has_stopped && stacks.facts().call_before(ret.to)))
    return {Verdict::Kind::kResumedElsewhere};
  // The frames that we believed in were wrong.
  for (Frame& frame : stacks.frames()) frame.is_guess = true;
  stacks.take_stack(ViaKind::kUnwind);
  return {Verdict::Kind::kUnknownStack};
}

}  // namespace pt2calls
