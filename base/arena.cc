#include "base/arena.h"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace pt2calls {

Arena::Arena(size_t capacity) : capacity_(capacity) {
  void* memory = mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, capacity, MADV_HUGEPAGE);
  base_ = static_cast<std::byte*>(memory);
}

Arena::~Arena() { munmap(base_, capacity_); }

void* Arena::allocate(size_t size) {
  return size > capacity_ - used_ ? nullptr : base_ + std::exchange(used_, used_ + size);
}

}  // namespace pt2calls
