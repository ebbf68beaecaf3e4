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

  // The returned reference stays valid. The depth tells the calls of a recursion apart.
  Slot& at(SiteId site, size_t depth) {
    const uint64_t key = uint64_t{depth} << 32 | index_of(site);
    if (recent_.empty()) [[unlikely]]
      recent_.resize(kRecentSites, {~uint64_t{0}, nullptr});
    auto& [known, slot] = recent_[(index_of(site) + (depth * 97)) % kRecentSites];
    if (std::exchange(known, key) != key) [[unlikely]]
      slot = &slots_[key];
    return *slot;
  }

  // In no set order.
  template <typename Visit>
  void take_all(const Visit& visit) {
    for (auto& [key, slot] : slots_) {
      if (const Slot call = std::exchange(slot, std::nullopt)) visit(*call);
    }
  }

 private:
  static constexpr size_t kRecentSites = 1024;

  absl::node_hash_map<uint64_t, Slot> slots_;
  std::vector<std::pair<uint64_t, Slot*>> recent_;
};

}  // namespace pt2calls
