#include "calltree/scene.h"

#include <utility>

namespace pt2calls {

Scene::Scene(CodeTables& code, CodeFacts& facts, std::span<const Thread> threads, Pass pass)
    : code_(code),
      facts_(facts),
      threads_(threads),
      pass_(std::move(pass)),
      states_(threads.size()) {}

void Scene::select(ThreadId thread, int32_t cpu, uint64_t off_cpu_ns) {
  thread_ = &state_of(thread);
  now_.thread = thread;
  now_.cpu = cpu;
  now_.off_cpu_ns = off_cpu_ns;
}

const Hindsight& Scene::hindsight() {
  return hindsight_ ? *hindsight_ : hindsight_.emplace(pass_.look_ahead());
}

void Scene::enter(Frame frame, ViaKind via, SiteId from) {
  if (frame.is_hidden()) {
    frame.is_watched = true;
    frames().push_back(frame);
    return;
  }
  const Role role = role_of(frame.function);
  const bool is_plain =
      role == Role::kOrdinary || role == Role::kPltStub || role == Role::kTrampoline;
  functions_[frame.function] = is_plain ? Familiarity::kPlain : Familiarity::kSpecial;
  if (switches_stacks(role) || frame.kind != Frame::Kind::kCall) {
    frame.is_watched = true;
  }
  enter_plain(frame, via, from);
}

void Scene::exit(ViaKind via) {
  if (frames().back().is_hidden()) {
    frames().pop_back();
  } else {
    exit_plain(via);
  }
}

void Scene::exit_to(size_t count, ViaKind via) {
  while (frames().size() > count) exit(via);
}

Stack Scene::take_stack(ViaKind via) {
  Stack taken = stack();
  exit_to(0, via);
  stack() = {};
  return taken;
}

void Scene::put_stack(Stack stack, ViaKind via) {
  const std::vector<Frame> to_open = std::exchange(stack.frames, {});
  thread_->stack = std::move(stack);
  for (const Frame& frame : to_open) enter(frame, via);
}

void Scene::flush() {
  const std::span<const Record> batch(records_.data(), std::exchange(written_, 0));
  if (pass_.sink != nullptr) pass_.sink->consume(batch);
}

}  // namespace pt2calls
