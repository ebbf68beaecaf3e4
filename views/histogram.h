#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <optional>
#include <vector>

namespace pt2calls {

// Quantiles to within 0.8%, in 512 bytes for each power of two that the values reach.
class Histogram {
 public:
  void add(uint64_t value) {
    // Values below 2 * kBuckets are exact.
    const size_t page = std::bit_width(value / kBuckets);
    if (page >= pages_.size() || !pages_[page]) [[unlikely]]
      add_page(page);
    ++(*pages_[page])[(value >> shift_of(page)) % kBuckets];
    ++count_;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  // The value of the nearest rank, or none if there are no values. 0 and 100 are exact.
  [[nodiscard]] std::optional<uint64_t> percentile(uint64_t percent) const;

 private:
  static constexpr size_t kBuckets = 64;

  static size_t shift_of(size_t page) { return page == 0 ? 0 : page - 1; }
  void add_page(size_t page);

  std::vector<std::unique_ptr<std::array<uint64_t, kBuckets>>> pages_;
  uint64_t count_ = 0;
  uint64_t min_ = UINT64_MAX;
  uint64_t max_ = 0;
};

}  // namespace pt2calls
