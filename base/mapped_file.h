#pragma once

#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/descriptor.h"

namespace pt2calls {

// A whole file, read-only in memory.
class MappedFile {
 public:
  // Refuses all but regular files: a path from a recording may name a FIFO or a device.
  static MappedFile open_regular(const std::string& path);
  // Also takes pipes, and "-" for standard input, by copying them to a temporary file.
  static MappedFile open_input(const std::string& path);

  [[nodiscard]] Bytes bytes() const { return {data_.get(), data_.get_deleter().size}; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Descriptor& descriptor() const { return file_; }

  // The bytes stay readable.
  void close_descriptor() { file_ = {}; }
  // Gives the pages read so far back to the system. They are read again when needed.
  void release_pages() const;

 private:
  struct Unmap {
    size_t size;
    void operator()(uint8_t* data) const;
  };

  MappedFile(Descriptor file, std::string name);

  Descriptor file_;
  std::string name_;
  std::unique_ptr<uint8_t, Unmap> data_{nullptr, Unmap{0}};
};

}  // namespace pt2calls
