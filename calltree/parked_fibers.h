#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <optional>

#include "calltree/stack.h"

namespace pt2calls {

// The suspended fibers of one process. The top frame of each is the call that switched away.
class ParkedFibers {
 public:
  void park(Stack stack);

  // How many different stacks wait at `site`. Fibers with the same frames count as one.
  [[nodiscard]] size_t shapes_at(SiteId site) const;

  // Takes a fiber that `fits` and that waits at `site`, or anywhere if that is kNoSite. If several
  // fit, it takes the one that has waited longest. The frames in which the candidates differ become
  // guesses in all of them.
  std::optional<Stack> take(SiteId site, const std::function<bool(const Stack&)>& fits);
  std::optional<Stack> take_newest();

 private:
  struct Parked {
    Stack stack;
    uint64_t since = 0;
  };
  using Shape = std::deque<Parked>;  // Never empty.

  Stack take_out(Shape& shape, const Shape::iterator& place);

  absl::flat_hash_map<SiteId, std::vector<Shape>> by_site_;
  uint64_t parkings_ = 0;
};

}  // namespace pt2calls
