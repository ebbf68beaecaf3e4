#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "calltree/stack.h"

namespace pt2calls {

// A frame that was open already, shown by the thread coming back to it.
struct Caller {
  SiteId site = kNoSite;
  bool by_return = true;  // Otherwise by a jump, which may have skipped others.
};

// A thread turned up at `site` on a stack that we had not followed there.
struct Sighting {
  SiteId site = kNoSite;
  std::vector<Caller> callers;           // Innermost first.
  std::optional<size_t> after_next_gap;  // The thread's next sighting, if a gap ended this one.
};

// What a first pass over the trace learned, for the places where the second cannot tell yet.
struct Hindsight {
  std::vector<Sighting> sightings;
  // By the transfer that lost the old stack: a gap, a switch of stacks, or a thread's first.
  absl::flat_hash_map<TracePosition, size_t> sighting_after;
  // For the ambiguous longjmps that later returns settled: the checkpoint, or kInnermost.
  absl::flat_hash_map<TracePosition, TracePosition> landing_of;

  static constexpr TracePosition kInnermost = TracePosition::max();

  [[nodiscard]] const Sighting* find_sighting(TracePosition position) const {
    const auto found = sighting_after.find(position);
    return found == sighting_after.end() ? nullptr : &sightings[found->second];
  }
};

}  // namespace pt2calls
