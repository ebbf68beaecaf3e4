#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "analysis/path_tree.h"

namespace pt2calls {

// One worker's counters for its recently used paths. If workers shared the counters of a hot path,
// they would contend for its cache line.
template <typename Entry>
class PathCache {
 public:
  explicit PathCache(unsigned workers)
      : entries_(
            std::min(kMostEntries, std::bit_floor(kEntriesOfAllWorkers / std::max(workers, 1U)))) {}

  // The entry may hold another path, whose counts the caller must flush before reusing it.
  Entry& place_for(PathId parent, FunctionId function) {
    const uint64_t key = uint64_t{index_of(parent)} << 32 | index_of(function);
    return entries_[(key * 0x9e3779b97f4a7c15 >> 48) & (entries_.size() - 1)];
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  static constexpr size_t kMostEntries = size_t{1} << 15;
  static constexpr size_t kEntriesOfAllWorkers = size_t{1} << 20;

  std::vector<Entry> entries_;
};

}  // namespace pt2calls
