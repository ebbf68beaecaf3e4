#pragma once

#include <cstddef>

namespace pt2calls {

// Memory that is handed out in order and never moves. It costs only as much as has been used, and
// has huge pages where the system allows, which helps tables that are read at random.
class Arena {
 public:
  // The arena may get less than `capacity` if the process has a limit on its address space.
  explicit Arena(size_t capacity);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  [[nodiscard]] const std::byte* base() const { return base_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }
  // Null if the arena is full.
  void* allocate(size_t size);

 private:
  size_t capacity_;
  std::byte* base_;
  size_t used_ = 0;
};

}  // namespace pt2calls
