#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "views/tree_spool.h"

namespace pt2calls {

// Merges a call with the one before it if both made the same calls in the same way, and adds up
// their lengths. A call and its tail calls are one unit. One that took far longer than its
// neighbour stays apart: it is what a reader looks for.
class TreeFolder {
 public:
  using Receiver = std::function<void(const TreeLine& line, uint64_t repeats)>;

  TreeFolder(bool folds_roots, Receiver receive)
      : folds_roots_(folds_roots), receive_(std::move(receive)) {}

  void add(const TreeLine& line);
  void finish();

 private:
  struct Held {
    TreeLine line;
    uint64_t repeats = 1;
  };
  // The last two units of one depth, by the numbers of their first lines.
  struct Level {
    uint64_t previous = 0;  // Equal to `current` if there is none.
    uint64_t current = 0;
    uint64_t previous_length = 0;
    uint64_t current_length = 0;
  };

  [[nodiscard]] uint64_t end() const { return first_ + held_.size(); }
  [[nodiscard]] bool is_repeat(const Level& level, uint32_t depth) const;
  void close_unit();
  void close_levels_from(size_t depth);
  void release(size_t count);

  bool folds_roots_;
  Receiver receive_;
  std::vector<Held> held_;
  uint64_t first_ = 0;  // The number of the first line held.
  std::vector<Level> levels_;
};

}  // namespace pt2calls
