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
//
// A node is one word, with the order above the stream's number, so each match is one comparison.
// That leaves room only for orders near an origin. Later ones all count as equal until one of them
// wins, and the origin is then moved.
class Tournament {
 public:
  struct Entry {
    uint64_t order = kAbsent;
    uint64_t stream = 0;
  };

  explicit Tournament(size_t streams)
      : leaves_(std::bit_ceil(std::max<size_t>(streams, 2))),
        stream_bits_(std::countr_zero(leaves_)),
        too_late_((kNobody >> stream_bits_) - 1),
        orders_(leaves_, kAbsent),
        nodes_(2 * leaves_, kNobody) {}

  [[nodiscard]] bool empty() const { return nodes_[1] == kNobody; }
  [[nodiscard]] Entry first() const { return empty() ? Entry{} : entry_of(nodes_[1]); }

  void set(size_t stream, uint64_t order) {
    orders_[stream] = order = std::min(order, kAbsent - 1);
    if (is_too_late(replay(stream, key_of(stream, order))) || order < origin_) move_origin();
  }
  void remove(size_t stream) {
    orders_[stream] = kAbsent;
    if (is_too_late(replay(stream, kNobody))) move_origin();
  }

 private:
  static constexpr uint64_t kNobody = std::numeric_limits<uint64_t>::max();
  static constexpr uint64_t kAbsent = kNobody - 1;

  [[nodiscard]] uint64_t key_of(size_t stream, uint64_t order) const {
    return std::min(order - origin_, too_late_) << stream_bits_ | stream;
  }
  [[nodiscard]] Entry entry_of(uint64_t key) const {
    return {origin_ + (key >> stream_bits_), key & (leaves_ - 1)};
  }
  [[nodiscard]] bool is_too_late(uint64_t key) const { return key >> stream_bits_ == too_late_; }

  uint64_t replay(size_t stream, uint64_t key) {
    uint64_t* const nodes = nodes_.data();
    for (size_t node = leaves_ + stream; node > 1; node /= 2) {
      nodes[node] = key;
      key = std::min(key, nodes[node ^ 1]);
    }
    return nodes[1] = key;
  }

  // The origin gets some distance from the least order, because the clocks of CPUs can differ.
  [[gnu::noinline]] void move_origin() {
    const uint64_t least = std::ranges::min(orders_);
    origin_ = least - std::min(least, too_late_ / 2);
    for (size_t stream = 0; stream < leaves_; ++stream)
      replay(stream, orders_[stream] == kAbsent ? kNobody : key_of(stream, orders_[stream]));
  }

  size_t leaves_;
  int stream_bits_;
  uint64_t too_late_;  // The distance from the origin at which orders cannot be told apart.
  uint64_t origin_ = 0;
  std::vector<uint64_t> orders_;
  // A binary tree from index 1. Each node has the winner of its two children.
  std::vector<uint64_t> nodes_;
};

}  // namespace pt2calls
