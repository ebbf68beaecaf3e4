#pragma once

#include <compare>
#include <cstring>
#include <iterator>
#include <memory>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/packed_values.h"
#include "base/page_cache.h"

namespace pt2calls {

// A vector that may be larger than memory. Its elements have no fixed address, so they are read and
// written by value.
template <typename T>
class PagedVector {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = ptrdiff_t;
    using iterator_category = std::random_access_iterator_tag;
    using reference = T;
    using pointer = void;

    Iterator() = default;
    Iterator(const PagedVector* vector, ptrdiff_t index) : vector_(vector), index_(index) {}

    T operator*() const { return (*vector_)[index_]; }
    T operator[](ptrdiff_t step) const { return (*vector_)[index_ + step]; }
    Iterator& operator+=(ptrdiff_t step) {
      index_ += step;
      return *this;
    }
    Iterator& operator-=(ptrdiff_t step) { return *this += -step; }
    Iterator& operator++() { return *this += 1; }
    Iterator& operator--() { return *this -= 1; }
    Iterator operator++(int) { return std::exchange(*this, *this + 1); }
    Iterator operator--(int) { return std::exchange(*this, *this - 1); }
    friend Iterator operator+(Iterator at, ptrdiff_t step) { return at += step; }
    friend Iterator operator+(ptrdiff_t step, Iterator at) { return at += step; }
    friend Iterator operator-(Iterator at, ptrdiff_t step) { return at -= step; }
    friend ptrdiff_t operator-(Iterator a, Iterator b) { return a.index_ - b.index_; }
    friend bool operator==(Iterator a, Iterator b) { return a.index_ == b.index_; }
    friend std::strong_ordering operator<=>(Iterator a, Iterator b) {
      return a.index_ <=> b.index_;
    }

   private:
    const PagedVector* vector_ = nullptr;
    ptrdiff_t index_ = 0;
  };
  using value_type = T;
  using const_iterator = Iterator;

  // Without a cache it has to stay empty.
  PagedVector() = default;
  explicit PagedVector(std::shared_ptr<PageCache> cache) : cache_(std::move(cache)) {}
  PagedVector(PagedVector&& other) noexcept { *this = std::move(other); }
  PagedVector& operator=(PagedVector&& other) noexcept {
    std::swap(cache_, other.cache_);
    std::swap(pages_, other.pages_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~PagedVector() {
    for (const PageCache::PageId page : pages_) cache_->drop_page(page);
  }

  [[nodiscard]] const std::shared_ptr<PageCache>& cache() const { return cache_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, static_cast<ptrdiff_t>(size_)}; }
  [[nodiscard]] T front() const { return (*this)[0]; }
  [[nodiscard]] T back() const { return (*this)[size_ - 1]; }

  T operator[](size_t index) const {
    T value;
    std::memcpy(&value, cache_->read(pages_[index / per_page()]) + offset_of(index), sizeof value);
    return value;
  }
  void set(size_t index, const T& value) {
    std::memcpy(cache_->change(pages_[index / per_page()]) + offset_of(index), &value,
                sizeof value);
  }
  template <typename Change>
  void update(size_t index, const Change& change) {
    T value = (*this)[index];
    change(value);
    set(index, value);
  }

  void push_back(const T& value) {
    if (size_ == pages_.size() * per_page()) pages_.push_back(cache_->add_page());
    set(size_++, value);
  }
  // Adds default values until it has this size.
  void grow_to(size_t size) {
    while (size_ < size) push_back(T{});
  }
  // Adds the values that pack_counted() has packed.
  void unpack(std::string_view& bytes) {
    unpack_counted<T>(bytes, [this](const T& value) { push_back(value); });
  }

 private:
  static constexpr size_t per_page() {
    static_assert(std::is_trivially_copyable_v<T>);
    return PageCache::kPageBytes / sizeof(T);
  }
  static constexpr size_t offset_of(size_t index) { return index % per_page() * sizeof(T); }

  std::shared_ptr<PageCache> cache_;
  std::vector<PageCache::PageId> pages_;
  size_t size_ = 0;
};

// What std::span is to std::vector. Moving the vector invalidates it.
template <typename T>
class PagedSpan {
 public:
  using Iterator = typename PagedVector<T>::Iterator;

  PagedSpan() = default;
  PagedSpan(Iterator first, Iterator end) : first_(first), end_(end) {}
  // NOLINTNEXTLINE(google-explicit-constructor): std::span converts in the same way.
  PagedSpan(const PagedVector<T>& all) : PagedSpan(all.begin(), all.end()) {}

  [[nodiscard]] Iterator begin() const { return first_; }
  [[nodiscard]] Iterator end() const { return end_; }
  [[nodiscard]] size_t size() const { return end_ - first_; }
  [[nodiscard]] bool empty() const { return first_ == end_; }
  [[nodiscard]] T front() const { return *first_; }
  T operator[](size_t index) const { return first_[index]; }

  [[nodiscard]] PagedSpan first(size_t count) const { return {first_, first_ + count}; }
  [[nodiscard]] PagedSpan last(size_t count) const { return {end_ - count, end_}; }
  [[nodiscard]] PagedSpan subspan(size_t offset) const { return {first_ + offset, end_}; }

 private:
  Iterator first_;
  Iterator end_;
};

}  // namespace pt2calls
