#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "base/spool.h"

namespace pt2calls::browser {

// Items in the order of their member `end`, of which only the last few stay in memory.
template <typename Item>
class SpooledList {
 public:
  explicit SpooledList(Spool& spool) : spool_(&spool) {}

  void add(const Item& item) {
    tail_.push_back(item);
    if (tail_.size() < kItemsInBlock) return;
    const auto* const bytes = reinterpret_cast<const char*>(tail_.data());
    blocks_.push_back({spool_->put({bytes, kItemsInBlock * sizeof(Item)}), item.end});
    tail_.clear();
  }

  [[nodiscard]] size_t size() const { return (blocks_.size() * kItemsInBlock) + tail_.size(); }

  // Begins with the first item that ends at `end` or later, and goes on while `visit` returns true.
  template <typename Visit>
  void visit_from(uint64_t end, const Visit& visit) const {
    const auto visit_all = [&](std::span<const Item> items) {
      return std::all_of(std::ranges::lower_bound(items, end, {}, &Item::end), items.end(), visit);
    };
    std::vector<Item> items;
    for (auto block = std::ranges::lower_bound(blocks_, end, {}, &Block::last_end);
         block != blocks_.end(); ++block) {
      const std::string bytes = spool_->get(block->ticket);
      items.resize(kItemsInBlock);
      std::memcpy(items.data(), bytes.data(), bytes.size());
      if (!visit_all(items)) return;
    }
    visit_all(tail_);
  }

 private:
  static constexpr size_t kItemsInBlock = 512;

  struct Block {
    Spool::Ticket ticket;
    uint64_t last_end = 0;
  };

  Spool* spool_;
  std::vector<Block> blocks_;
  std::vector<Item> tail_;
};

}  // namespace pt2calls::browser
