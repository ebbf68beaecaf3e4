#pragma once

#include <array>
#include <utility>

#include "decoder/block.h"

namespace pt2calls {

// The processor's own stack of the last 64 calls, against which it compresses returns.
class ReturnStack {
 public:
  struct Entry {
    const BlockLink* link = nullptr;  // To the block after the call. Null in an unused entry.
    SiteId site = kNoSite;
    FunctionId function{};

    [[nodiscard]] bool is_unknown_caller() const { return function == kUnknownCaller; }
  };

  void clear() { entries_ = {}; }
  void push(const Entry& entry) { entries_[top_ = (top_ + 1) % kCapacity] = entry; }
  // For a call that the processor saw and we did not. Its entry has no link.
  void push_unknown_caller() { push({.function = kUnknownCaller}); }
  void pop_unknown_callers() {
    for (; entries_[top_].is_unknown_caller(); pop()) entries_[top_] = {};
  }
  [[nodiscard]] Entry peek(uint64_t depth) const {
    return depth < kCapacity ? entries_[(top_ - depth) % kCapacity] : Entry{};
  }
  [[nodiscard]] bool has_just_popped_unknown_caller() const {
    return entries_[(top_ + 1) % kCapacity].is_unknown_caller();
  }
  void pop_if_top(SiteId site) {
    if (entries_[top_].site == site) pop();
  }
  // The entry has no link if the stack was empty.
  Entry pop() {
    Entry& top = entries_[top_];
    const Entry popped{std::exchange(top.link, nullptr), top.site, top.function};
    top_ = (top_ - 1) % kCapacity;
    return popped;
  }

 private:
  static constexpr FunctionId kUnknownCaller{~uint32_t{0}};
  static constexpr uint64_t kCapacity = 64;

  std::array<Entry, kCapacity> entries_{};
  uint64_t top_ = 0;
};

}  // namespace pt2calls
