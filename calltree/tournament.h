#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

namespace pt2calls {

// A tournament tree that says which stream is due next: the one with the least order, and at a tie
// the lowest number. Unlike a heap, it updates without branching on the orders, which the processor
// could not predict.
class Tournament {
 public:
  struct Entry {
    uint64_t order = kAbsent;
    uint64_t stream = 0;
  };

  explicit Tournament(size_t streams)
      : leaves_(std::bit_ceil(std::max<size_t>(streams, 1))), nodes_(2 * leaves_) {}

  [[nodiscard]] bool empty() const { return first().order == kAbsent; }
  [[nodiscard]] const Entry& first() const { return nodes_[1]; }

  // Both return the new value of first().
  Entry set(size_t stream, uint64_t order) { return replay(stream, std::min(order, kAbsent - 1)); }
  Entry remove(size_t stream) { return replay(stream, kAbsent); }

 private:
  static constexpr uint64_t kAbsent = std::numeric_limits<uint64_t>::max() - 1;

  Entry replay(size_t stream, uint64_t order) {
    Entry* const nodes = nodes_.data();
    Entry winner{order, stream};
    for (size_t node = leaves_ + stream; node > 1; node /= 2) {
      nodes[node] = winner;
      const Entry other = nodes[node ^ 1];
      const uint64_t if_other_wins =
          -static_cast<uint64_t>(other.order < winner.order + (node & 1));
      winner.order = std::min(winner.order, other.order);
      winner.stream ^= (winner.stream ^ other.stream) & if_other_wins;
    }
    return nodes[1] = winner;
  }

  size_t leaves_;
  // A binary tree from index 1. Each node has the winner of its two children.
  std::vector<Entry> nodes_;
};

}  // namespace pt2calls
