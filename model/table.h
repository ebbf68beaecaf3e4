#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "model/units.h"

namespace pt2calls {

// A growing table whose rows never move, so that one thread may read while another adds.
template <typename Id, typename Row>
class Table {
 public:
  Id add(Row row) {
    const std::scoped_lock lock(mutex_);
    return append(std::move(row));
  }
  // For a caller that holds a lock of its own around all additions.
  Id append(Row row) {
    const uint32_t size = size_.load(std::memory_order_relaxed);
    if (size % kPageRows == 0) pages_.at(size / kPageRows) = std::make_unique<Page>();
    (*this)[Id{size}] = std::move(row);
    size_.store(size + 1, std::memory_order_release);
    return Id{size};
  }

  [[nodiscard]] size_t size() const { return size_; }

  Row& operator[](Id id) { return (*pages_[index_of(id) / kPageRows])[index_of(id) % kPageRows]; }
  const Row& operator[](Id id) const {
    return (*pages_[index_of(id) / kPageRows])[index_of(id) % kPageRows];
  }

 private:
  static constexpr uint32_t kPageRows = 1U << 12;
  static constexpr uint32_t kPages = 1U << 14;
  using Page = std::array<Row, kPageRows>;

  std::vector<std::unique_ptr<Page>> pages_{kPages};
  std::atomic<uint32_t> size_ = 0;
  std::mutex mutex_;
};

// One consumer's own value for each id of a table, default-made on first use.
template <typename Id, typename Value>
class PerId {
 public:
  Value& operator[](Id id) {
    if (index_of(id) >= values_.size()) [[unlikely]]
      grow_for(id);
    return values_[index_of(id)];
  }

  [[nodiscard]] std::vector<Value>& values() { return values_; }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }

 private:
  // It is kept out of the callers, so that they stay small enough to be inlined.
  [[gnu::noinline]] void grow_for(Id id) { values_.resize(size_t{index_of(id)} + 1); }

  std::vector<Value> values_;
};

}  // namespace pt2calls
