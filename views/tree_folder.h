#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "views/tree_line.h"

namespace pt2calls {

// Merges a call with the one before it if both made the same calls in the same way, and adds up
// their lengths. A call and its tail calls are one unit. One that took far longer than its
// neighbour stays apart: it is what a reader looks for. A sequence of units that
// repeats, as in a, b, a, b, is merged in the same way.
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
  static constexpr size_t kLongestSequence = 12;

  // The last two units of one depth, by the numbers of their first lines.
  struct Level {
    uint64_t previous = 0;  // Equal to `current` if there is none.
    uint64_t current = 0;
    uint64_t previous_length = 0;
    uint64_t current_length = 0;
    size_t first_unit = 0;  // In `units_`.
    // If the level's first units are a sequence that has repeated: its length, and its number of
    // turns.
    size_t sequence_size = 0;
    uint64_t turns = 0;
  };

  // A unit that can no longer absorb a single repeat, but may still be part of a repeating
  // sequence.
  struct Unit {
    uint64_t key = 0;  // Made from its first caption and its number of lines.
    uint64_t first_line = 0;
    uint64_t length = 0;
  };

  FoldedLine& held(uint64_t number) { return held_[number % kMostHeldLines]; }
  bool may_repeat(const Level& level, uint64_t end);
  [[gnu::noinline]] bool merge(Level& level, uint64_t end);
  void end_unit(Level& level, uint64_t& end);
  void end_level(Level& level, uint64_t& end);
  void settle(Level& level, uint64_t first_line, uint64_t length, uint64_t& end);
  [[gnu::noinline]] bool merge_sequence(Level& level, size_t size, uint64_t turns, uint64_t& end);
  bool are_alike(const Level& level, uint64_t first, uint64_t size, uint64_t turns);
  void release(size_t count);

  bool folds_roots_;
  Receiver receive_;
  std::vector<FoldedLine> held_;  // A ring.
  uint64_t first_ = 0;            // The number of the first line held,
  uint64_t end_ = 0;              // and of the one after the last.
  std::vector<Level> levels_{1};
  std::vector<Unit> units_;  // The last few of each open level, up to its previous one.
  uint32_t depth_ = 0;       // Of the last line. Deeper levels are closed.
};

}  // namespace pt2calls
