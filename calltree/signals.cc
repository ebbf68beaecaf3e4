// A trace of user code shows a signal only as a stop followed by a start somewhere else.

#include "calltree/rules.h"

namespace pt2calls {
namespace {

bool is_in_signal_return(Scene& scene) {
  return !scene.frames().empty() && scene.frames().back().kind == Frame::Kind::kSignalReturn;
}

void enter_handler(Scene& scene, const Transfer& start) {
  const Resumption& resumption = scene.thread().resumption;
  scene.enter(
      {.function = start.function,
       .return_site = resumption.next,
       .call_site = resumption.system_call != kNoSite ? resumption.system_call : resumption.next,
       .kind = Frame::Kind::kSignalHandler,
       .since = scene.position()},
      ViaKind::kSignal);
}

}  // namespace

void on_stop(Scene& scene, const Transfer& stop) {
  scene.thread().resumption = {stop.to, stop.from};
  if (stop.kind != TransferKind::kStop || !is_in_signal_return(scene)) return;
  const Frame& saved = scene.frames().back();
  scene.thread().resumption = {saved.return_site,
                               saved.call_site == saved.return_site ? kNoSite : saved.call_site};
  scene.exit(ViaKind::kReturn);
}

void on_resume(Scene& scene, const Transfer& start) {
  const auto [next, system_call] = scene.thread().resumption;
  if (start.to == system_call) return;
  if (start.to == next) {
    if (system_call != kNoSite && scene.site(system_call).function != start.function) {
      on_jump(scene, {.from = system_call,
                      .to = next,
                      .function = start.function,
                      .kind = TransferKind::kJump});
    }
    return;
  }
  const bool is_entry = scene.site(start.to).is_entry;
  // A handler may move the resume point, and so do TSX aborts and restartable sequences.
  const bool stays = !scene.frames().empty() && scene.frames().back().function == start.function;
  if (stays && (!is_entry || next == kNoSite)) return;
  if (scene.frames().empty()) {
    come_back_to_unseen(scene, start, false);
  } else if (start.to == scene.frames().back().return_site) {
    scene.exit(ViaKind::kUnwind);  // A handler has skipped the rest of the function.
  } else if (is_entry) {
    enter_handler(scene, start);
  } else {
    on_gap(scene, GapKind::kMismatch);
    on_start_after_gap(scene, start);
  }
}

bool return_from_handler(Scene& scene, const Transfer& ret) {
  Frame frame = scene.frames().back();
  if (frame.kind != Frame::Kind::kSignalHandler) {
    // A handler that was running before we looked shows itself by where it returns to.
    if (frame.return_site != kNoSite || scene.role_of(ret.function) != Role::kSignalReturn) {
      return false;
    }
  } else if (switches_stacks(scene.role_of(frame.function))) {
    return false;
  }
  scene.exit(ViaKind::kReturn);
  frame.function = ret.function;
  frame.kind = Frame::Kind::kSignalReturn;
  scene.enter(frame, ViaKind::kJump);
  return true;
}

}  // namespace pt2calls
