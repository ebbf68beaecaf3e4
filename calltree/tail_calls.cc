#include "calltree/rules.h"

namespace pt2calls {
namespace {

// An IFUNC's choice has no symbol in a stripped library. A name that has appeared never changes.
void name_after_stub(Scene& scene, FunctionId target, FunctionId stub) {
  if (scene.notes() != nullptr || scene.has_appeared(target)) return;
  Function& function = scene.code().functions[target];
  const Function& named = scene.code().functions[stub];
  if (!function.has_symbol && function.role != Role::kMissing && named.has_symbol) {
    function.name = named.name.substr(0, named.name.rfind('@'));
  }
}

// Follows a hop from a PLT stub to its target, perhaps by way of the lazy resolver.
void follow_hop(Scene& scene, const Transfer& jump, Frame& frame) {
  std::vector<FunctionId>& being_bound = scene.thread().stubs_being_bound;
  if (frame.is_resolver) {
    frame.is_resolver = false;
    if (being_bound.empty()) return;
    name_after_stub(scene, jump.function, being_bound.back());
    being_bound.pop_back();
  } else if (scene.role_of(frame.function) == Role::kPltStub) {
    frame.is_resolver = frame.is_unbound_stub;
    frame.is_unbound_stub = false;
    if (frame.is_resolver) {
      being_bound.push_back(frame.function);
    } else {
      name_after_stub(scene, jump.function, frame.function);
    }
  }
}

}  // namespace

void tail_call(Scene& scene, const Transfer& jump) {
  Frame frame = scene.frames().back();
  if (jump.kind != TransferKind::kJump) follow_hop(scene, jump, frame);
  scene.exit(ViaKind::kJump);
  frame.function = jump.function;
  frame.since = scene.position();
  // What the frame runs now was seen, even if its place on the stack is in doubt.
  if (frame.spans_gap) frame.is_guess = frame.spans_gap = false;
  if (scene.is_plain(jump.function) && !frame.is_hidden()) {
    scene.enter_plain(frame, ViaKind::kJump, jump.from);
  } else {
    scene.enter(frame, ViaKind::kJump, jump.from);
    note_checkpoint(scene);
  }
}

}  // namespace pt2calls
