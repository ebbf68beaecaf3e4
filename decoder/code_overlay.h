#pragma once

#include "decoder/location.h"

namespace pt2calls {

// Places where the code that ran may differ from its file, because the program rewrote it. The
// places and their new bytes never change. Whether one is patched depends on the code's version.
// Several threads use an overlay at once.
class CodeOverlay {
 public:
  virtual ~CodeOverlay() = default;

  // Returns the first patch site at or after `from`, or LinkAddress::max().
  [[nodiscard]] virtual LinkAddress next_patch_site(Location from) const = 0;
  // What runs at a patch site once it is patched. It may be empty if the site never is. The decoder
  // takes one instruction from here, and any that follow from Image::code_from().
  [[nodiscard]] virtual Bytes patch_at(Location site) const = 0;
  [[nodiscard]] virtual bool is_patched(Location site, CodeVersionId version) const = 0;
  // The kernel's code has no versions, so the time decides whether a site is patched.
  [[nodiscard]] virtual bool is_patched_at(Location /*site*/, PerfTime /*time*/) const {
    return false;
  }
};

}  // namespace pt2calls
