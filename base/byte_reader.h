#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"

namespace pt2calls {

// A field lies past the end of its data. Callers catch this to say which file and record.
class ShortData : public Error {
 public:
  ShortData() : Error("a field lies past the end of its data") {}
};

// A bounds-checked cursor over little-endian data.
class ByteReader {
 public:
  explicit ByteReader(Bytes data, uint64_t position = 0) : data_(data) { skip(position); }

  [[nodiscard]] size_t position() const { return position_; }
  [[nodiscard]] size_t remaining() const { return data_.size() - position_; }

  Bytes bytes(uint64_t count) {
    if (count > remaining()) throw ShortData();
    const Bytes result = data_.subspan(position_, count);
    position_ += count;
    return result;
  }
  void skip(uint64_t count) { bytes(count); }

  template <typename T>
  T read() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  // A field of `size` bytes whose text ends at its first NUL, if it has one.
  std::string_view padded_string(uint64_t size) {
    const std::string_view text = as_text(bytes(size));
    return text.substr(0, text.find('\0'));
  }

  uint64_t uleb128() { return leb128(false); }
  int64_t sleb128() { return static_cast<int64_t>(leb128(true)); }

 private:
  uint64_t leb128(bool is_signed) {
    uint64_t value = 0;
    for (uint64_t shift = 0;; shift += 7) {
      const auto byte = read<uint8_t>();
      if (shift < 64) value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0 && shift + 7 < 64) value |= ~uint64_t{0} << (shift + 7);
      return value;
    }
  }

  Bytes data_;
  size_t position_ = 0;
};

template <typename T>
T read_at(Bytes data, uint64_t offset) {
  return ByteReader(data, offset).read<T>();
}

}  // namespace pt2calls
