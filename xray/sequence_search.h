#pragma once

#include <memory>
#include <utility>

#include "xray/token.h"

namespace pt2calls::xray {

struct Overlap {
  size_t offset = 0;
  size_t length = 0;
};

// Finds the offset in `text`, up to `last_offset`, with the longest match to the start of
// `pattern`. A tie goes to the first offset, or with `prefers_last` to the last. It takes linear
// time, ends at the first whole match if that wins, and keeps its table in `pages`.
Overlap longest_overlap(Tokens text, Tokens pattern, size_t last_offset, bool prefers_last,
                        const std::shared_ptr<PageCache>& pages);

// Returns how many tokens to drop from the fronts of `a` and `b` so that the next few agree, or
// both end. The time is linear in the number dropped; beyond a million it gives up and drops all.
std::pair<size_t, size_t> nearest_agreement(Tokens a, Tokens b);

}  // namespace pt2calls::xray
