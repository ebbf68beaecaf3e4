// OCaml 5 runs the body of an effect handler on a fiber, which lies on top of its parent's frames.
// Performing an effect takes the fiber off, and resuming the continuation puts it on again.
//
//   main > caml_runstack > body > caml_perform    jumps to the handler
//   main > handler                                body > caml_perform is parked
//   main > handler > caml_resume                  jumps into the continuation
//   main > handler > caml_resume > body > ...     is resumed
//
// A handler that passes an effect on puts the fiber back, and performs it again one level out.
// Exceptions need no rule of their own: they are jumps whose StackExit is kRaises.

#include <algorithm>
#include <cstdint>

#include "calltree/later_facts.h"
#include "calltree/rules.h"

namespace pt2calls {
namespace {

std::optional<size_t> base_of_fiber(StackBuilder& stacks, size_t below = SIZE_MAX) {
  for (size_t index = std::min(below, stacks.frames().size()); index-- > 0;) {
    const RuntimePart part = stacks.part_of(stacks.frames()[index].function);
    if (part == RuntimePart::kOcamlRunstack || part == RuntimePart::kOcamlResume ||
        part == RuntimePart::kOcamlReperform)
      return index;
  }
  return std::nullopt;
}

void perform_effect(StackBuilder& stacks, const LaterFactsOnDemand& facts, const Transfer& jump) {
  const std::optional<size_t> base =
      base_of_fiber(stacks, std::exchange(stacks.thread().reperforming_frame, std::nullopt)
                                .value_or(stacks.frames().size() - 1));
  stacks.process().parked_fibers.park(stacks.take_frames_above(base ? *base + 1 : 0));
  if (base) return tail_call(stacks, jump);
  stacks.begin_new_stack();
  infer_stack(stacks, facts(), jump.to, stacks.position());
}

void put_back(StackBuilder& stacks, const std::optional<Stack>& fiber, const Transfer& jump) {
  if (!fiber) {
    // It was parked before the trace began.
    stacks.enter({.function = jump.function, .is_guess = true, .has_unknown_caller = true},
                 ViaKind::kInferred);
    return;
  }
  for (const Frame& frame : fiber->frames) stacks.enter(frame, ViaKind::kResumed);
  if (stacks.frames().back().function != jump.function) tail_call(stacks, jump);
}

}  // namespace

std::optional<Verdict> on_ocaml_jump(StackBuilder& stacks, const Transfer& jump) {
  const RuntimePart from = stacks.part_of(stacks.site(jump.from).function);
  const RuntimePart to = stacks.part_of(jump.function);
  if ((from == RuntimePart::kOcamlPerform && to == RuntimePart::kOcamlApply3) ||
      (from == RuntimePart::kOcamlReperform && to == RuntimePart::kOcamlPerform) ||
      (from == RuntimePart::kOcamlResume && jump.kind == TransferKind::kIndirectJump))
    return Verdict{Verdict::Kind::kEffect};
  // A fiber ends in the code of caml_runstack, whichever frame it was last put on.
  const std::optional<size_t> base =
      to == RuntimePart::kOcamlRunstack && !stacks.site(jump.to).is_entry ? base_of_fiber(stacks)
                                                                          : std::nullopt;
  return base ? std::optional(unwind_to(stacks, *base)) : std::nullopt;
}

void switch_for_effect(StackBuilder& stacks, const LaterFactsOnDemand& facts,
                       const Transfer& jump) {
  ParkedFibers& parked = stacks.process().parked_fibers;
  switch (stacks.part_of(stacks.site(jump.from).function)) {
    case RuntimePart::kOcamlPerform:
      return perform_effect(stacks, facts, jump);
    case RuntimePart::kOcamlReperform:
      stacks.thread().reperforming_frame = stacks.frames().size() - 1;
      return put_back(stacks, parked.take_newest(), jump);
    default:
      return put_back(stacks, take_fiber_by_later_callers(stacks, facts), jump);
  }
}

}  // namespace pt2calls
