#pragma once

#include <algorithm>
#include <array>

#include "decoder/block.h"

namespace pt2calls {

// The processor's own stack of the last 64 calls, against which it compresses returns.
class ReturnStack {
 public:
  struct Entry {
    const BlockLink* link = nullptr;  // To the block after the call.
    SiteId site = kNoSite;
    FunctionId function{};
  };

  void clear() { size_ = 0; }
  void push(const Entry& entry) {
    entries_[top_++ % kCapacity] = entry;
    size_ = std::min(size_ + 1, kCapacity);
  }
  void pop_if_top(SiteId site) {
    if (size_ > 0 && entries_[(top_ - 1) % kCapacity].site == site) pop();
  }
  // Null if empty.
  const Entry* pop() {
    if (size_ == 0) return nullptr;
    --size_;
    return &entries_[--top_ % kCapacity];
  }

 private:
  static constexpr uint64_t kCapacity = 64;

  std::array<Entry, kCapacity> entries_{};
  uint64_t top_ = 0;
  uint64_t size_ = 0;
};

}  // namespace pt2calls
