#include "base/arena.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <new>
#include <utility>

namespace pt2calls {
namespace {

size_t share_of_address_space() {
  constexpr size_t kShares = 16;
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur / kShares;
}

}  // namespace

Arena::Arena(size_t capacity) : capacity_(std::min(capacity, share_of_address_space())) {
  void* memory = mmap(nullptr, capacity_, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, capacity_, MADV_HUGEPAGE);
  base_ = static_cast<std::byte*>(memory);
}

Arena::~Arena() { munmap(base_, capacity_); }

void* Arena::allocate(size_t size) {
  return size > capacity_ - used_ ? nullptr : base_ + std::exchange(used_, used_ + size);
}

}  // namespace pt2calls
