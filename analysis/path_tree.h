#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "model/table.h"

namespace pt2calls {

// The identity of a stack. The numbers follow worker order, so no output may show or sort by them.
enum class PathId : uint32_t {};
inline constexpr PathId kEmptyPath{};  // Also means "none" in the child and sibling links.

// The distinct stacks of a recording, each as a function and the stack below it. Several threads
// may add to it at once.
class PathTree {
 public:
  // Depth is limited because the output for a recursion grows with the square of its depth.
  static constexpr uint16_t kDeepestPath = 1000;

  struct Path {
    uint64_t total = 0;  // Nanoseconds, or with no clock instructions.
    uint64_t calls = 0;
    FunctionId function{};
    PathId last_child = kEmptyPath;
    PathId earlier_sibling = kEmptyPath;
    bool has_guess = false;
  };

  PathTree() { paths_.add({}); }

  PathId child_of(PathId parent, FunctionId function);
  void add_to(PathId id, uint64_t total, uint64_t calls) {
    std::atomic_ref(paths_[id].total).fetch_add(total, std::memory_order_relaxed);
    std::atomic_ref(paths_[id].calls).fetch_add(calls, std::memory_order_relaxed);
  }
  void mark_as_guess(PathId id) { paths_[id].has_guess = true; }
  // Sets the empty path's total to the sum of all paths, and frees the lookup tables.
  void finish();

  [[nodiscard]] const Path& operator[](PathId id) const { return paths_[id]; }
  [[nodiscard]] size_t size() const { return paths_.size(); }
  [[nodiscard]] std::vector<PathId> children_of(PathId id) const;

 private:
  // Children are sharded by parent, so that one lock also covers a path's list of children.
  struct alignas(64) Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::pair<PathId, FunctionId>, PathId> children;
  };

  Table<PathId, Path> paths_;
  std::array<Shard, 251> shards_;
};

}  // namespace pt2calls
