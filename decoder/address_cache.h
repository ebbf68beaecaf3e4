#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "decoder/block_graph.h"

namespace pt2calls {

// One worker's memory of the blocks at the addresses that TIP packets give.
class AddressCache {
 public:
  AddressCache(BlockGraph& graph, Symbolizer& symbolizer)
      : graph_(graph), symbolizer_(symbolizer) {}

  const BlockEntry& at(Address address, const AddressSpace& space) {
    Recent& recent = recent_[(address.value * 0x9e3779b97f4a7c15) >> (64 - kRecentBits)];
    if (recent.address != address || recent.space != &space) [[unlikely]]
      replace(recent, address, space);
    return recent.entry;
  }

 private:
  static constexpr unsigned kRecentBits = 12;
  static constexpr size_t kMostKnown = 25'000;

  struct alignas(32) Recent {
    Address address;
    const AddressSpace* space = nullptr;
    BlockEntry entry;
  };

  // The second level spares workers from queueing for the graph's lock.
  [[gnu::noinline]] void replace(Recent& recent, Address address, const AddressSpace& space) {
    if (known_.size() == kMostKnown) known_.clear();
    BlockEntry& entry = known_[std::pair(address, &space)];
    if (entry.block == kNoBlock) entry = graph_.entry_at(locate(address, space, symbolizer_));
    recent = {address, &space, entry};
  }

  BlockGraph& graph_;
  Symbolizer& symbolizer_;
  std::vector<Recent> recent_{size_t{1} << kRecentBits};
  absl::flat_hash_map<std::pair<Address, const AddressSpace*>, BlockEntry> known_;
};

}  // namespace pt2calls
