#pragma once

#include <emmintrin.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "model/transfer.h"

namespace pt2calls {

// A vector of transfers whose spare room can be filled through a pointer. The decoder's inner loop
// needs that, because a std::vector would keep its end in memory and not in a register.
class TransferList {
 public:
  TransferList() = default;
  explicit TransferList(std::span<const Transfer> transfers) : size_(transfers.size()) {
    reserve(size_);
    std::ranges::copy(transfers, data_);
  }
  TransferList(TransferList&& other) noexcept { *this = std::move(other); }
  TransferList& operator=(TransferList&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~TransferList() { std::free(data_); }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] size_t bytes() const { return capacity_ * sizeof(Transfer); }
  [[nodiscard]] Transfer* begin() const { return data_; }
  [[nodiscard]] Transfer* end() const { return data_ + size_; }
  [[nodiscard]] const Transfer& back() const { return data_[size_ - 1]; }
  [[nodiscard]] std::span<Transfer> from(size_t first) const { return {data_ + first, end()}; }

  void push_back(const Transfer& transfer) {
    if (size_ == capacity_) grow();
    data_[size_++] = transfer;
  }
  // For transfers that another core will read. An ordinary write to a list that is reused must
  // first take each line out of that core's cache, which is several times as slow between two dies.
  void append_past_cache(std::span<const Transfer> more) {
    static_assert(sizeof(Transfer) % sizeof(__m128i) == 0);
    while (size_ + more.size() > capacity_) grow();
    const auto* from = reinterpret_cast<const __m128i*>(more.data());
    auto* to = reinterpret_cast<__m128i*>(end());
    for (size_t i = 0; i < more.size_bytes() / sizeof(__m128i); ++i)
      _mm_stream_si128(to + i, _mm_loadu_si128(from + i));
    _mm_sfence();
    size_ += more.size();
  }
  // Drops transfers from the end, or takes in those that were written into the spare room.
  void set_size(size_t size) { size_ = size; }

  void reserve(size_t capacity) {
    if (capacity <= capacity_) return;
    void* grown = std::realloc(static_cast<void*>(data_), capacity * sizeof(Transfer));
    if (grown == nullptr) throw std::bad_alloc();
    data_ = static_cast<Transfer*>(grown);
    capacity_ = capacity;
  }
  [[gnu::noinline]] void grow() { reserve(capacity_ + std::max<size_t>(capacity_ / 4, 256)); }

 private:
  Transfer* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace pt2calls
