#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <utility>

#include "model/units.h"

namespace pt2calls {

// One thread's inlined calls that have been left, and may go on in another piece. A call is known
// to be over only when the next begins at its site, or at the end.
template <typename Call>
class PausedCalls {
 public:
  // Returns the one that was paused there, which the caller has to resume or to count as over.
  std::optional<Call> take(SiteId site) {
    const auto found = calls_.find(site);
    return found == calls_.end() ? std::nullopt : std::exchange(found->second, std::nullopt);
  }

  // Returns the one that it replaces, if recursion has left another there.
  std::optional<Call> put(SiteId site, const Call& call) {
    return std::exchange(calls_[site], call);
  }

  // In no set order.
  template <typename Visit>
  void take_all(const Visit& visit) {
    for (const auto& [site, call] : std::exchange(calls_, {})) {
      if (call) visit(*call);
    }
  }

 private:
  absl::flat_hash_map<SiteId, std::optional<Call>> calls_;
};

}  // namespace pt2calls
