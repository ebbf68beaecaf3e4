#pragma once

#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/file_stamp.h"
#include "base/input_file.h"
#include "base/watched_mapping.h"

namespace pt2calls {

// A whole file, read-only in memory.
class MappedFile {
 public:
  // These two open the file as InputFile::open_regular() and InputFile::open() do.
  static MappedFile open_regular(const std::string& path) {
    return MappedFile(InputFile::open_regular(path));
  }
  static MappedFile open_input(const std::string& path) {
    return MappedFile(InputFile::open(path));
  }

  [[nodiscard]] Bytes bytes() const { return {data_.get(), data_.get_deleter().size}; }
  [[nodiscard]] const std::string& name() const { return file_.name; }
  [[nodiscard]] const Descriptor& descriptor() const { return file_.descriptor; }
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }

  // Throws Error if the bytes that were read may not be those that the file had when it was opened.
  void refuse_if_overwritten() const {
    watch_.refuse_if_cut(name());
    stamp_.refuse_if_overwritten(file_.descriptor);
  }

  // For messages, where the file is a passing copy.
  void rename(std::string name) { file_.name = std::move(name); }
  // The bytes stay readable.
  void close_descriptor() { file_.descriptor = {}; }
  // Gives the pages read so far back to the system. They are read again when needed.
  void release_pages() const;

 private:
  struct Unmap {
    size_t size;
    void operator()(uint8_t* data) const;
  };

  explicit MappedFile(InputFile file);

  InputFile file_;
  FileStamp stamp_;
  std::unique_ptr<uint8_t, Unmap> data_{nullptr, Unmap{0}};
  WatchedMapping watch_;
};

}  // namespace pt2calls
