#pragma once

#include <span>

#include "base/error.h"
#include "model/transfer.h"

namespace pt2calls {

// Finds a span in a range that was decoded again. The bounds and `insns` are from an earlier
// decode. They no longer fit if a program has been overwritten since, which its name cannot show if
// it was also renamed.
inline std::span<const Transfer> transfers_of_span(std::span<const Transfer> of_range,
                                                   uint32_t begin, uint32_t end, uint32_t insns) {
  const auto ends_at = [&](uint32_t last) {
    return last < of_range.size() && of_range[last].insns - of_range[begin].insns == insns;
  };
  // Inlined frames split a span into parts, each of which lasts until the next one's first
  // transfer.
  if (!ends_at(end - 1) && !ends_at(end))
    throw Error("a program of the recording was overwritten while it was being read");
  return of_range.subspan(begin, end - begin);
}

}  // namespace pt2calls
