// An unwinder ends by jumping to a landing pad. It stops at the first frame whose call has one,
// so the pad's frame is the innermost whose current call the exception tables send there.

#include "calltree/rules.h"

namespace pt2calls {

bool land_exception(Scene& scene, const Transfer& jump) {
  if (!scene.facts().is_landing_pad(jump.to)) return false;
  const std::vector<Frame>& frames = scene.frames();
  for (size_t callee = frames.size() - 1; callee > 0; --callee) {
    if (frames[callee - 1].function != jump.function) continue;
    const SiteId call = frames[callee].call_site;
    if (call == kNoSite || scene.facts().landing_pad_for(call) == jump.to) {
      land_in_frame(scene, callee - 1);
      return true;
    }
  }
  come_back_to_unseen(scene, jump, false);
  return true;
}

}  // namespace pt2calls
