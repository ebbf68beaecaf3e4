// A function that loads the stack pointer and then leaves has switched to another fiber.

#include "calltree/rules.h"

namespace pt2calls {
namespace {

void leave_fiber(Scene& scene) {
  // setcontext keeps nothing to come back to.
  if (scene.role_of(scene.frames().back().function) == Role::kSwapsStack) {
    scene.parked_fibers().park(scene.take_stack(ViaKind::kSuspend), scene.position());
  } else {
    scene.take_stack(ViaKind::kUnwind);
  }
}

std::span<const Caller> later_callers(Scene& scene) {
  const Sighting* sighting = scene.hindsight().find_sighting(scene.position());
  if (sighting == nullptr) return {};
  return sighting->callers;
}

// Whether a thread in the last of these frames could come back to each of the callers in turn.
bool could_come_back_to(Scene& scene, std::span<const Frame> frames,
                        std::span<const Caller> callers) {
  for (const Caller& caller : callers) {
    if (frames.empty()) break;
    if (caller.by_return) {
      const Frame& top = frames.back();
      if (top.return_site == kNoSite || top.kind != Frame::Kind::kCall) break;
      if (top.return_site != caller.site) return false;
    }
    do {
      frames = frames.first(frames.size() - 1);
    } while (!caller.by_return && !frames.empty() &&
             frames.back().function != scene.site(caller.site).function);
    if (frames.empty() && !caller.by_return) return false;
  }
  return true;
}

// With a `site`, the switch itself returns there, and the callers come after that.
bool resume_fiber(Scene& scene, SiteId site, std::span<const Caller> callers) {
  std::optional<Stack> fiber = scene.parked_fibers().take(site, [&](const Stack& parked) {
    const size_t count = parked.frames.size() - (site == kNoSite ? 0 : 1);
    return could_come_back_to(scene, std::span(parked.frames).first(count), callers);
  });
  if (!fiber) return false;
  leave_fiber(scene);
  scene.put_stack(std::move(*fiber), ViaKind::kResumed);
  return true;
}

// Boost's ontop_fcontext runs a function on the other stack, which then returns or throws in its
// stead.
bool run_on_top_of_fiber(Scene& scene, const Transfer& jump) {
  if (jump.kind == TransferKind::kReturn || !scene.site(jump.to).is_entry) return false;
  const std::span<const Caller> callers = later_callers(scene);
  if (callers.empty() || !resume_fiber(scene, kNoSite, callers)) return false;
  tail_call(scene, jump);
  return true;
}

}  // namespace

// Some libraries make a fiber with swapcontext, and from then on switch with setjmp and longjmp.
bool longjmp_to_fiber(Scene& scene, const Transfer& jump) {
  if (!scene.has_fibers()) return false;
  // A switch calls both from one function, and so seems to jump to its own checkpoint.
  const std::optional<size_t> own = frame_with_checkpoint(scene.stack(), jump.to);
  constexpr size_t kFramesOfLongjmp = 2;
  if (own && *own + 1 + kFramesOfLongjmp < scene.frames().size()) return false;
  if (scene.notes() != nullptr) {
    switch_stacks(scene, jump);
    return true;
  }
  std::optional<Stack> fiber = scene.parked_fibers().take(kNoSite, [&](const Stack& parked) {
    const std::optional<size_t> frame = frame_with_checkpoint(parked, jump.to);
    return frame && could_come_back_to(scene, std::span(parked.frames).first(*frame + 1),
                                       later_callers(scene));
  });
  if (!fiber && own) return false;
  if (scene.stack().checkpoints.empty()) {
    scene.take_stack(ViaKind::kUnwind);
  } else {
    scene.parked_fibers().park(scene.take_stack(ViaKind::kSuspend), scene.position());
  }
  if (!fiber) {
    infer_stack(scene, jump.to, scene.position());
    return true;
  }
  scene.put_stack(std::move(*fiber), ViaKind::kResumed);
  return land_at_checkpoint(scene, jump);
}

void switch_stacks(Scene& scene, const Transfer& jump) {
  scene.has_fibers() = true;
  // The first pass only collects the returns that follow each switch.
  if (scene.notes() != nullptr) {
    scene.take_stack(ViaKind::kSuspend);
    infer_stack(scene, jump.to, scene.position());
    return;
  }
  const size_t shapes = scene.parked_fibers().shapes_at(jump.to);
  const bool is_resumed =
      shapes > 0 &&
      resume_fiber(scene, jump.to, shapes > 1 ? later_callers(scene) : std::span<const Caller>{});
  if (is_resumed || (shapes == 0 && scene.frames().back().return_site == jump.to)) {
    scene.exit(ViaKind::kReturn);
    return;
  }
  if (run_on_top_of_fiber(scene, jump)) return;
  leave_fiber(scene);
  if (scene.site(jump.to).is_entry || !scene.facts().call_before(jump.to)) {
    scene.enter({.function = jump.function, .since = scene.position()}, ViaKind::kStart);
  } else {
    infer_stack(scene, jump.to, scene.position());
  }
}

}  // namespace pt2calls
