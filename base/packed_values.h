#pragma once

// Values as their bytes in memory, for data that only this same build will read back.

#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace pt2calls {

template <typename T>
void pack_all(std::span<const T> values, std::string& bytes) {
  static_assert(std::is_trivially_copyable_v<T>);
  bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

// Takes a value from the front of `bytes`.
template <typename T>
T unpack(std::string_view& bytes) {
  static_assert(std::is_trivially_copyable_v<T>);
  T value;
  std::memcpy(&value, &bytes.front(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

// Fills `values`, which must already have the right size, from the front of `bytes`.
template <typename T>
void unpack_all(std::string_view& bytes, std::span<T> values) {
  static_assert(std::is_trivially_copyable_v<T>);
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values.data()), values.size_bytes()));
}

// Packs any container, after the number of its values.
void pack_counted(const auto& values, std::string& bytes) {
  bytes += raw_bytes(size_t{values.size()});
  for (const auto& value : values) bytes += raw_bytes(value);
}

size_t counted_size(const auto& values) {
  return sizeof(size_t) + (values.size() * sizeof *values.begin());
}

template <typename T>
void unpack_counted(std::string_view& bytes, const auto& add) {
  for (auto left = unpack<size_t>(bytes); left > 0; --left) add(unpack<T>(bytes));
}

}  // namespace pt2calls
