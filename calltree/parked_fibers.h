#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <span>

#include "calltree/hindsight.h"

namespace pt2calls {

// The suspended fibers of one process. The top frame of each is the call that switched away.
class ParkedFibers {
 public:
  void park(Stack stack, TracePosition now);

  // How many different stacks wait at `site`. Fibers with the same frames count as one.
  [[nodiscard]] size_t shapes_at(SiteId site) const;

  // Takes the fiber that waits at `site` and has these callers. Of several, it takes the one that
  // has waited longest, and marks the frames in which they differ as guesses.
  std::optional<Stack> take(SiteId site, std::span<const Caller> callers);

 private:
  struct Parked {
    Stack stack;
    TracePosition since;
  };
  using Shape = std::deque<Parked>;  // Never empty.

  absl::flat_hash_map<SiteId, std::vector<Shape>> by_site_;
};

}  // namespace pt2calls
