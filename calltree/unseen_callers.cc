// A trace that starts deep in a stack shows the outer frames only as the thread returns to them.
// The first pass lists them, so that the second can open them at the start.

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "calltree/rules.h"

namespace pt2calls {
namespace {

Frame frame_at(Scene& scene, SiteId site) {
  return {.function = scene.site(site).function, .since = scene.position()};
}

void begin_sighting(Scene& scene, SiteId site, TracePosition lost_at) {
  Hindsight& notes = *scene.notes();
  notes.sighting_after[lost_at] = notes.sightings.size();
  scene.stack().revealing = {.sighting = notes.sightings.size()};
  notes.sightings.push_back({site});
}

void note_caller(Scene& scene, Caller caller) {
  std::optional<Revealing>& revealing = scene.stack().revealing;
  if (!revealing) return;
  // After a fork, parent and child reveal the same callers.
  std::vector<Caller>& callers = scene.notes()->sightings[revealing->sighting].callers;
  if (revealing->callers++ == callers.size()) callers.push_back(caller);
}

}  // namespace

std::vector<Frame> frames_of(Scene& scene, const Sighting& sighting) {
  std::vector<Frame> frames{frame_at(scene, sighting.site)};
  for (const Caller& caller : sighting.callers) {
    if (caller.by_return) {
      frames.back().return_site = caller.site;
      frames.back().call_site = scene.facts().call_before(caller.site).value_or(kNoSite);
    }
    frames.push_back(frame_at(scene, caller.site));
  }
  if (scene.role_of(frames.front().function) == Role::kSignalReturn) {
    frames.front().kind = Frame::Kind::kSignalReturn;
  }
  std::ranges::reverse(frames);
  return frames;
}

void enter_unseen(Scene& scene, std::span<const Frame> frames, ViaKind innermost) {
  for (const Frame& frame : frames)
    scene.enter(frame, &frame == &frames.back() ? innermost : ViaKind::kInferred);
}

void infer_stack(Scene& scene, SiteId site, TracePosition lost_at, ViaKind innermost) {
  const Sighting* sighting = nullptr;
  if (scene.notes() != nullptr) {
    begin_sighting(scene, site, lost_at);
  } else {
    sighting = scene.hindsight().find_sighting(lost_at);
  }
  enter_unseen(scene, frames_of(scene, sighting != nullptr ? *sighting : Sighting{site}),
               innermost);
}

void come_back_to_unseen(Scene& scene, const Transfer& transfer, bool by_return) {
  std::vector<Frame>& frames = scene.frames();
  if (by_return) {
    scene.exit(ViaKind::kReturn);
  } else {
    scene.exit_to(0, ViaKind::kUnwind);
  }
  scene.stack().doubts.clear();
  if (!frames.empty() && frames.back().function == transfer.function) return;

  // What a fiber's first function returns to, or a second signal, is no caller.
  const bool is_new =
      scene.site(transfer.to).is_entry && !scene.facts().is_landing_pad(transfer.to);
  if (is_new) scene.stack().revealing.reset();
  if (frames.empty()) note_caller(scene, {transfer.to, by_return});
  Frame frame = frame_at(scene, transfer.to);
  frame.floats = frame.is_guess = !frames.empty();
  scene.enter(frame, is_new && by_return ? ViaKind::kStart : ViaKind::kInferred);
}

}  // namespace pt2calls
