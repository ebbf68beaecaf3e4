#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>
#include <utility>
#include <vector>

#include "model/units.h"

namespace pt2calls {

// One thread's inlined calls that have been left, and may go on in another piece. A call is known
// to be over only when the next begins at its site, or at the end.
template <typename Call>
class PausedCalls {
 public:
  using Slot = std::optional<Call>;

  PausedCalls() = default;
  PausedCalls(PausedCalls&&) noexcept = default;
  PausedCalls& operator=(PausedCalls&&) noexcept = default;

  // It stays in place.
  Slot& at(SiteId site) {
    if (recent_.empty()) [[unlikely]]
      recent_.resize(kRecentSites, {kNoSite, nullptr});
    auto& [known, slot] = recent_[index_of(site) % kRecentSites];
    if (std::exchange(known, site) != site) [[unlikely]]
      slot = &slots_[site];
    return *slot;
  }

  // In no set order.
  template <typename Visit>
  void take_all(const Visit& visit) {
    for (auto& [site, slot] : slots_) {
      if (const Slot call = std::exchange(slot, std::nullopt)) visit(*call);
    }
  }

 private:
  static constexpr size_t kRecentSites = 1024;

  absl::node_hash_map<SiteId, Slot> slots_;
  std::vector<std::pair<SiteId, Slot*>> recent_;
};

}  // namespace pt2calls
