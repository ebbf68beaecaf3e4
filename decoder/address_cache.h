#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <utility>

#include "decoder/block_graph.h"

namespace pt2calls {

// One worker's cache of the blocks at the addresses that TIP packets give.
class AddressCache {
 public:
  AddressCache(BlockGraph& graph, Symbolizer& symbolizer)
      : graph_(graph), symbolizer_(symbolizer) {}

  const BlockEntry& at(Address address, const AddressSpace& space) {
    Recent& slot = recent_[slot_of(address)];
    if (recent(address, space) == nullptr) replace(slot, address, space);
    return slot.entry;
  }
  // Returns null unless the address is in the first-level cache, where at() puts it. This calls
  // nothing, so a loop that uses it can keep its variables in registers.
  [[nodiscard]] const BlockEntry* recent(Address address, const AddressSpace& space) const {
    const Recent& slot = recent_[slot_of(address)];
    return slot.address == address && slot.space == &space ? &slot.entry : nullptr;
  }

 private:
  static constexpr unsigned kRecentBits = 12;
  static constexpr size_t kMostKnown = 25'000;

  struct alignas(32) Recent {
    Address address;
    const AddressSpace* space = nullptr;
    BlockEntry entry;
  };

  static size_t slot_of(Address address) {
    return static_cast<uint32_t>(address.value * 0x61c88647) >> (32 - kRecentBits);
  }

  // The second level spares workers from queueing for the graph's lock.
  [[gnu::noinline]] void replace(Recent& recent, Address address, const AddressSpace& space) {
    if (known_.size() == kMostKnown) known_.clear();
    BlockEntry& entry = known_[std::pair(address, &space)];
    if (entry.block == kNoBlock) entry = graph_.entry_at(locate(address, space, symbolizer_));
    recent = {address, &space, entry};
  }

  BlockGraph& graph_;
  Symbolizer& symbolizer_;
  std::array<Recent, size_t{1} << kRecentBits> recent_;
  absl::flat_hash_map<std::pair<Address, const AddressSpace*>, BlockEntry> known_;
};

}  // namespace pt2calls
