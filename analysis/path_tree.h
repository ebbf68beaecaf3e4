#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "analysis/meter_sums.h"
#include "base/spinning_mutex.h"
#include "model/table.h"

namespace pt2calls {

// The identity of a stack. The numbers follow worker order, so no output may show or sort by them.
// A path has a higher number than its parent.
enum class PathId : uint32_t {};
inline constexpr PathId kEmptyPath{};

// Which calls share a path.
struct PathShape {
  bool tells_sites_apart = false;
  // A call of a function that is on its path already counts there, so recursion adds no depth.
  // Without this, paths end at PathTree::kDeepestPath.
  bool folds_recursion = false;
  // A path ends at such a function. It may be empty, and workers call it too.
  std::function<bool(FunctionId)> is_leaf;
  const Meters* meters = nullptr;  // If it is set, their amounts are added up too.
};

// The distinct stacks of a recording, over all threads, each as a function and the stack below it.
// Several threads may add to it at once.
class PathTree {
 public:
  // Depth is limited because the output for a recursion grows with the square of its depth.
  static constexpr uint32_t kDeepestPath = 1000;

  struct Figures {
    uint64_t ns = 0;
    uint64_t insns = 0;
    uint64_t calls = 0;
    uint64_t first_order = UINT64_MAX;  // The lowest Call::order.
  };
  // Its time and instructions are those of its own code, and of all that lies beyond a path's end.
  struct Path : Figures {
    FunctionId function{};
    SiteId site = kNoSite;  // In the parent, if the shape tells sites apart.
    PathId parent = kEmptyPath;
    bool is_leaf = false;
    bool has_guess = false;
    bool recurses = false;      // It made a recursive call, which is counted in an ancestor.
    bool is_reentered = false;  // Recursive calls from its descendants are counted here.
  };
  // Where a call belongs, and whether it counts as one of that path's calls.
  struct Step {
    PathId path = kEmptyPath;
    bool counts = false;
  };

  explicit PathTree(PathShape shape);

  // `depth` is the number of frames below the call.
  Step step_from(PathId parent, FunctionId function, SiteId site, uint32_t depth);
  // Adds calls that were made from `parent`, with the cost of all that they called.
  void add(PathId parent, const Step& step, const Figures& calls);
  // If recursion is folded, this takes the calls that lie in no other call of their path.
  void add_outermost(PathId id, const Figures& calls);
  void mark_as_guess(PathId id) {
    std::atomic_ref(paths_[id].has_guess).store(true, std::memory_order_relaxed);
  }
  // Only one thread may call this.
  void add_absence(PathId parent, PathId id, uint64_t off_cpu_ns, bool is_outermost);
  // Call this once, to complete the own costs. It takes the meters' sums by path, and frees the
  // tables that step_from() needs.
  void finish(MeterSums metered);

  [[nodiscard]] const PathShape& shape() const { return shape_; }
  [[nodiscard]] const Path& operator[](PathId id) const { return paths_[id]; }
  [[nodiscard]] size_t size() const { return paths_.size(); }
  // The cost of its own code, and of all that lies beyond a path's end.
  [[nodiscard]] Cost own_cost_of(PathId id) const;
  // The total is there only if recursion is folded.
  [[nodiscard]] const MeterSums::Sum& metered(PathId id) const { return metered_[index_of(id)]; }
  // Whether frames deeper than kDeepestPath were counted as their caller's own cost.
  [[nodiscard]] bool was_too_deep() const { return was_too_deep_; }

 private:
  friend class Subtrees;
  // The children of a path form a digital search tree: at each one that is not the one sought, the
  // next bit of the hash says where to go on. Links are set only once, so a search takes no lock.
  // Unlike a hash table, this never grows by copying, and related paths lie near each other.
  struct Links {
    uint32_t hash = 0;
    PathId child = kEmptyPath;  // The empty path stands for none.
    std::array<PathId, 2> siblings{};
  };

  // A link, and what it held when it was read.
  struct Found {
    PathId* link = nullptr;
    PathId id = kEmptyPath;
  };

  // If the parent has no such child, this gives the empty link that is to lead to it.
  Found find(const Path& child, uint32_t hash);
  [[nodiscard]] PathId ancestor_with(FunctionId function, PathId from) const;

  PathShape shape_;
  Table<PathId, Path> paths_;
  Table<PathId, Cost> outermost_;                   // Only if recursion is folded.
  absl::flat_hash_map<PathId, uint64_t> absences_;  // Few paths leave the CPU in their own code.
  MeterSums metered_;
  std::unique_ptr<Table<PathId, Links>> links_ = std::make_unique<Table<PathId, Links>>();
  SpinningMutex adding_;
  std::atomic<bool> was_too_deep_ = false;
};

// What a finished tree says of each path together with all that go on from it.
class Subtrees {
 public:
  explicit Subtrees(const PathTree& tree);

  // With all that its calls did, even where a recursion makes that count further up.
  [[nodiscard]] Cost total_of(PathId id) const;
  // In no set order.
  [[nodiscard]] std::vector<PathId> children_of(PathId id) const;

 private:
  struct Subtree {
    uint64_t ns = 0;
    uint64_t insns = 0;
    PathId child = kEmptyPath;  // The empty path stands for none.
    PathId sibling = kEmptyPath;
  };

  const PathTree& tree_;
  std::vector<Subtree> subtrees_;
  absl::flat_hash_map<PathId, uint64_t> absences_;
};

}  // namespace pt2calls
