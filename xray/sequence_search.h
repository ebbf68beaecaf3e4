#pragma once

#include <memory>
#include <utility>

#include "xray/token.h"

namespace pt2calls::xray {

struct Overlap {
  size_t offset = 0;
  size_t length = 0;
};

// The offset in `text`, up to `last_offset`, from which it agrees longest with the start of
// `pattern`. Of several it is the first, or with `prefers_last` the last. Linear time, with a
// table in `pages`.
Overlap longest_overlap(Tokens text, Tokens pattern, size_t last_offset, bool prefers_last,
                        const std::shared_ptr<PageCache>& pages);

// The fewest tokens to drop from the fronts of `a` and `b` so that they agree for a few, or both
// end. The time is linear in that number; beyond a million it gives up and drops all.
std::pair<size_t, size_t> nearest_agreement(Tokens a, Tokens b);

}  // namespace pt2calls::xray
