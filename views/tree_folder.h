#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "views/tree_line.h"

namespace pt2calls {

// Merges a call with the one before it if both made the same calls in the same way, and adds up
// their lengths. A call and its tail calls are one unit. One that took far longer than its
// neighbour stays apart: it is what a reader looks for.
class TreeFolder {
 public:
  using Receiver = std::function<void(std::span<const FoldedLine> lines)>;

  TreeFolder(bool folds_roots, Receiver receive)
      : folds_roots_(folds_roots), receive_(std::move(receive)) {}

  void add(std::span<const TreeLine> lines);
  // Ends one thread's tree. Another may follow.
  void finish();

 private:
  static constexpr size_t kMostHeldLines = size_t{1} << 16;

  // The last two units of one depth, by the numbers of their first lines.
  struct Level {
    uint64_t previous = 0;  // Equal to `current` if there is none.
    uint64_t current = 0;
    uint64_t previous_length = 0;
    uint64_t current_length = 0;
  };

  FoldedLine& held(uint64_t number) { return held_[number % kMostHeldLines]; }
  bool may_repeat(const Level& level, uint64_t end);
  [[gnu::noinline]] bool merge(Level& level, uint64_t end);
  void release(size_t count);

  bool folds_roots_;
  Receiver receive_;
  std::vector<FoldedLine> held_;  // A ring.
  uint64_t first_ = 0;            // The number of the first line held,
  uint64_t end_ = 0;              // and of the one after the last.
  std::vector<Level> levels_{1};
  uint32_t depth_ = 0;  // Of the last line. Deeper levels are closed.
};

}  // namespace pt2calls
