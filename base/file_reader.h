#pragma once

#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "base/file_stamp.h"
#include "base/input_file.h"

namespace pt2calls {

// Reads a file from start to end as ByteReader does, with only a small part of it in memory.
class FileReader {
 public:
  explicit FileReader(InputFile file) : file_(std::move(file)), stamp_(file_.descriptor) {}

  [[nodiscard]] const std::string& name() const { return file_.name; }
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
  [[nodiscard]] uint64_t size() const { return stamp_.size(); }
  [[nodiscard]] uint64_t position() const { return position_; }
  [[nodiscard]] uint64_t remaining() const { return size() - position_; }

  // The next bytes, which stay valid until more are asked for.
  Bytes peek(size_t count) {
    if (position_ + count > buffer_start_ + buffer_.size()) refill(count);
    return Bytes(buffer_).subspan(position_ - buffer_start_, count);
  }
  Bytes bytes(size_t count) {
    const Bytes result = peek(count);
    position_ += count;
    return result;
  }
  void skip(uint64_t count) {
    if (count > remaining()) throw ShortData();
    position_ += count;
  }
  template <typename T>
  T read() {
    return read_at<T>(bytes(sizeof(T)), 0);
  }

 private:
  void refill(size_t count);

  InputFile file_;
  FileStamp stamp_;
  std::vector<uint8_t> buffer_;
  uint64_t buffer_start_ = 0;
  uint64_t position_ = 0;
};

}  // namespace pt2calls
