// How threads and programs begin and end.

#include "calltree/rules.h"

namespace pt2calls {

void on_fork(Scene& scene) {
  ThreadState& child = scene.thread();
  const std::optional<ThreadId> parent_id = scene.identity().parent;
  if (child.phase != ThreadState::Phase::kUnseen || !parent_id) return;
  child.phase = ThreadState::Phase::kForked;
  const ThreadState& parent = scene.state_of(*parent_id);
  const int32_t parent_pid = scene.threads()[index_of(*parent_id)].pid;
  if (parent_pid != scene.identity().pid && parent.phase == ThreadState::Phase::kRunning) {
    child.stack = parent.stack;
    scene.parked_fibers() = scene.parked_fibers_of(parent_pid);
    child.resumption = parent.resumption;
  }
}

void on_first_start(Scene& scene, const Transfer& start) {
  ThreadState& thread = scene.thread();
  const bool is_child = thread.phase == ThreadState::Phase::kForked;
  Stack inherited = std::exchange(thread.stack, {});
  thread.phase = ThreadState::Phase::kRunning;
  const bool is_where_parent_was = !inherited.frames.empty() && start.to == thread.resumption.next;
  if (scene.site(start.to).is_program_entry ||
      (is_child && scene.facts().starts_new_stack(start.to))) {
    scene.enter({.function = start.function, .since = scene.position()}, ViaKind::kStart);
  } else if (is_where_parent_was || (!inherited.frames.empty() && scene.site(start.to).is_entry)) {
    scene.put_stack(std::move(inherited), ViaKind::kInherited);
    on_resume(scene, start);  // A signal may come first.
  } else {
    infer_stack(scene, start.to, scene.position());
  }
}

void end_program(Scene& scene, ViaKind via) {
  ThreadState& thread = scene.thread();
  if (thread.phase != ThreadState::Phase::kForked) scene.exit_to(0, via);
  if (via == ViaKind::kExec || scene.identity().pid == scene.identity().tid)
    scene.parked_fibers() = {};
  thread = {.is_announced = thread.is_announced};
}

}  // namespace pt2calls
