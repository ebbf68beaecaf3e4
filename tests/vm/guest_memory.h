#pragma once

#include <cstddef>
#include <cstdint>

namespace pt2calls::vm {

enum class PhysicalAddress : uint64_t {};

// The guest's RAM, which QEMU keeps in a file that the plugin maps too.
class GuestMemory {
 public:
  GuestMemory() = default;
  explicit GuestMemory(void* start) : start_(static_cast<std::byte*>(start)) {}

  template <typename T>
  [[nodiscard]] T* at(PhysicalAddress address) const {
    return reinterpret_cast<T*>(start_ + static_cast<uint64_t>(address));
  }

 private:
  std::byte* start_ = nullptr;
};

}  // namespace pt2calls::vm
