// A call opens a frame, and a return closes the frame whose return address it goes to. Names play
// no part. This file also decides which other rule an unusual jump or return falls under.
//
//   call a from main        main > a        a will return to main+5
//   call b from a           main > a > b    b will return to a+9
//   return to a+9           main > a
//   return to main+5        main

#include <algorithm>

#include "calltree/rules.h"

namespace pt2calls {
namespace {

// Code that only passes control on, and belongs to whichever frame jumps into it.
bool is_glue(Role role) { return role == Role::kLazyBinding || role == Role::kThunk; }

// A jump or a return that may leave for another frame or another stack.
std::optional<Verdict> leave_abruptly(StackBuilder& stacks, const Transfer& transfer) {
  if (const auto verdict = jump_out_of_filter(stacks, transfer)) return verdict;
  // A stripped cold part can start with a landing pad, and then looks like a function.
  if (const auto verdict = land_exception(stacks, transfer)) return verdict;
  const Role role = switch_made_by(stacks, transfer);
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
    // The trace does not show when the skipped frames were dropped, so the callers of the latest
    // calls are uncertain.
    stacks.note_unexplained(frames.back().function);
    mark_guesses_from(stacks,
                      std::ranges::find(frames, ret.to, &Frame::return_site) - frames.begin());
    const Verdict verdict = unwind_to(stacks, i);
    stacks.exit(ViaKind::kReturn);
    return verdict;
  }
  return std::nullopt;
}

// Whether a return lands at its return address or a few bytes after it. That happens in code that
// has data after a call, and in __morestack, which skips one instruction.
bool skips_a_little_after(StackBuilder& stacks, SiteId return_site, SiteId target) {
  constexpr uint64_t kMostBytes = 16;
  if (return_site == kNoSite) return false;
  const Site& expected = stacks.site(return_site);
  return target == return_site || (expected.function == stacks.site(target).function &&
                                   stacks.site(target).address - expected.address <= kMostBytes &&
                                   !stacks.facts().call_before(target));
}

Verdict return_to_caller(StackBuilder& stacks, const Transfer& ret) {
  const Frame top = stacks.frames().back();
  stacks.exit(ViaKind::kReturn);
  if (top.is_suspect) clear_suspicion(stacks);
  if (!stacks.frames().empty() && stacks.frames().back().function == ret.function) return {};
  // A function that ends with a call falls through into the next when that returns.
  return fall_through(stacks, top.call_site, ret);
}

StackExit exit_at(StackBuilder& stacks, const Transfer& transfer) {
  return transfer.from == kNoSite ? StackExit::kUnknown : stacks.site(transfer.from).exit;
}

std::optional<Verdict> ask_runtimes(StackBuilder& stacks, const Transfer& transfer) {
  if (transfer.from == kNoSite) return std::nullopt;
  if (const auto verdict = on_ocaml_jump(stacks, transfer)) return verdict;
  if (exit_at(stacks, transfer) == StackExit::kRaises) {
    const std::optional<Verdict> verdict = land_in_live_function(stacks, transfer);
    return verdict ? *verdict : come_back_to_unseen(stacks, transfer, false);
  }
  if (transfer.kind == TransferKind::kIndirectJump &&
      stacks.part_of(stacks.frames().back().function) == RuntimePart::kGoGogo)
    return on_gogo(stacks, transfer);
  return std::nullopt;
}

// An indirect jump that is not plainly a tail call.
std::optional<Verdict> jump_abruptly(StackBuilder& stacks, const Transfer& jump) {
  const Frame top = stacks.frames().back();
  const bool to_entry = stacks.site(jump.to).is_entry;
  if (to_entry && !switches_stacks(switch_made_by(stacks, jump)))
    return land_exception(stacks, jump);
  if (const auto verdict = leave_abruptly(stacks, jump)) return verdict;
  // vfork returns by a jump, and so does code that popped its return address.
  if (top.kind == Frame::Kind::kCall && skips_a_little_after(stacks, top.return_site, jump.to))
    return return_to_caller(stacks, jump);
  const bool is_hop = stacks.role_of(top.function) == Role::kPltStub || top.is_resolver;
  if (is_hop || stacks.role_of(jump.function) == Role::kMissing) return std::nullopt;
  if (top.return_site == kNoSite && stacks.facts().call_before(jump.to) &&
      !innermost_frame_of(stacks.stack(), jump.function))
    return come_back_to_unseen(stacks, jump, true);
  return land_unexplained(stacks, jump);
}

// Hand-written functions share their tails, and a nameless part of a function jumps back into it.
// But a jump into the middle of a caller has probably dropped the frames between.
bool jumps_into_a_caller(StackBuilder& stacks, const Transfer& jump) {
  return !stacks.site(jump.to).is_entry &&
         stacks.code().functions[stacks.frames().back().function].has_symbol &&
         stacks.facts().frames_between(jump.function, jump.function, Ways::kCallbacks) &&
         innermost_frame_of(stacks.stack(), jump.function);
}

}  // namespace

Verdict unwind_to(StackBuilder& stacks, size_t index) {
  if (stacks.code().has_address_filter) doubt_frames_beyond_untraced_code(stacks, index);
  stacks.exit_to(index + 1, ViaKind::kUnwind);
  return {Verdict::Kind::kUnwound, index};
}

std::optional<size_t> innermost_frame_of(const Stack& stack, FunctionId function) {
  for (size_t index = stack.frames.size(); index-- > 0;) {
    if (stack.frames[index].function == function) return index;
  }
  return std::nullopt;
}

Role switch_made_by(StackBuilder& stacks, const Transfer& transfer) {
  const Frame& top = stacks.frames().back();
  if (top.is_switching) return Role::kSwapsStack;
  // It loads the stack pointer only to drop its arguments.
  if (transfer.kind == TransferKind::kReturn &&
      stacks.part_of(top.function) == RuntimePart::kV8CallToRuntime)
    return Role::kOrdinary;
  return exit_at(stacks, transfer) == StackExit::kStays ? Role::kOrdinary
                                                        : stacks.role_of(top.function);
}

void open_called_frame(StackBuilder& stacks, const Transfer& call) {
  Frame frame{.function = call.function,
              .return_site = call.return_site,
              .call_site = call.from,
              .since = stacks.position()};
  ViaKind via = ViaKind::kCall;
  if (!stacks.frames().empty()) {
    const Frame& top = stacks.frames().back();
    if (stacks.part_of(top.function) == RuntimePart::kOcamlRunstack)
      frame.stack = stacks.new_stack_number();
    // __morestack calls the rest of its own caller.
    if (stacks.role_of(top.function) == Role::kMovesStack &&
        skips_a_little_after(stacks, top.return_site, call.to))
      via = ViaKind::kResumed;
  }
  stacks.enter(frame, via);
  note_checkpoint(stacks);
}

Verdict on_call(StackBuilder& stacks, const Transfer& call) {
  if (make_false_kernel_call(stacks, call) || enter_retpoline(stacks, call)) return {};
  if (!stacks.frames().empty() && leaves_goroutine(stacks, call))
    return {Verdict::Kind::kLeftGoroutine};
  open_called_frame(stacks, call);
  return {};
}

Verdict on_jump(StackBuilder& stacks, const Transfer& jump) {
  if (stacks.frames().empty()) return {Verdict::Kind::kUnknownStack};
  if (const auto verdict = ask_runtimes(stacks, jump)) return *verdict;
  Frame& top = stacks.frames().back();
  const Role role = stacks.role_of(jump.function);
  if (role == Role::kLazyBinding) top.is_unbound_stub = true;
  const bool has_loaded_stack = exit_at(stacks, jump) == StackExit::kSwitches;
  if (is_glue(role) || (jump.function == top.function && !has_loaded_stack)) return {};
  if (jump.kind != TransferKind::kJump) {
    if (const auto verdict = jump_abruptly(stacks, jump)) return *verdict;
  } else if (switches_stacks(switch_made_by(stacks, jump)) &&
             !stacks.code().functions[jump.function].has_symbol) {
    // setcontext ends its unwind entry where it changes stacks, so in a stripped file it looks like
    // two functions.
    return {};
  } else if (jumps_into_a_caller(stacks, jump)) {
    return land_unexplained(stacks, jump);
  }
  top.is_switching |= has_loaded_stack;
  tail_call(stacks, jump);
  return {};
}

Verdict fall_through(StackBuilder& stacks, SiteId from, const Transfer& arrival) {
  return on_jump(
      stacks,
      {.from = from, .to = arrival.to, .function = arrival.function, .kind = TransferKind::kJump});
}

Verdict on_return(StackBuilder& stacks, const Transfer& ret) {
  if (stacks.frames().empty())
    return stacks.site(ret.to).is_traced ? Verdict{Verdict::Kind::kUnknownStack} : Verdict{};
  if (const auto verdict = ask_runtimes(stacks, ret)) return *verdict;
  if (return_from_handler(stacks, ret)) return {};
  if (const auto verdict = return_near_missing_code(stacks, ret)) return *verdict;
  if (stacks.code().has_address_filter) {
    if (const auto verdict = return_across_filter(stacks, ret)) return *verdict;
  }
  const Frame top = stacks.frames().back();
  if (switches_stacks(switch_made_by(stacks, ret))) {
    if (const auto verdict = leave_abruptly(stacks, ret)) return *verdict;
  }
  if (top.return_site == ret.to) return return_to_caller(stacks, ret);
  if (top.return_site == kNoSite) return come_back_to_unseen(stacks, ret, true);
  if (const auto verdict = leave_abruptly(stacks, ret)) return *verdict;
  if (const auto verdict = return_past_frames(stacks, ret)) return *verdict;
  if (stacks.site(ret.to).is_entry) {
    // The function returns to another's entry. Either it pushed that address, as the 32-bit lazy
    // resolver does, or it has dropped its own frame.
    if (!top.is_resolver) suspect_all_frames(stacks);
    tail_call(stacks, ret);
    return {};
  }
  if (skips_a_little_after(stacks, top.return_site, ret.to)) return return_to_caller(stacks, ret);
  // Tracing can pause in one system call and go on in a later one at the same address. Only a
  // return then shows that the stack has changed.
  if (stacks.thread().has_guessed || (top.has_stopped && stacks.facts().call_before(ret.to)))
    return {Verdict::Kind::kResumedElsewhere};
  return land_unexplained(stacks, ret);
}

}  // namespace pt2calls
