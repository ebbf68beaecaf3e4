#pragma once

#include <sys/stat.h>

#include <chrono>
#include <string>

#include "base/descriptor.h"

namespace pt2calls {

using FileTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// What a file was like when it was opened, to tell later whether it has been overwritten.
class FileStamp {
 public:
  explicit FileStamp(const Descriptor& file);

  [[nodiscard]] uint64_t size() const { return status_.st_size; }
  [[nodiscard]] FileTime written_at() const {
    return FileTime(std::chrono::seconds(status_.st_mtim.tv_sec) +
                    std::chrono::nanoseconds(status_.st_mtim.tv_nsec));
  }

  // A text that no other file has, and that this one will not have once it has been changed.
  [[nodiscard]] std::string identity() const;

  // Throws Error if the bytes that the file had may have changed. Appending to the file leaves them
  // as they were, and so does deleting it or giving its name to a new one.
  // If the file is still open, `file` finds it even under another name.
  void refuse_if_overwritten(const Descriptor& file = {}) const;

 private:
  [[nodiscard]] size_t hash_of_start(const Descriptor& file) const;

  std::string name_;
  struct stat status_{};
  FileTime taken_at_ = std::chrono::system_clock::now();
  size_t start_hash_ = 0;
};

// FileStamp::identity() of the file at `path`. It is empty if that cannot be read.
std::string stamp_of_file(const std::string& path);

// Follows the file's name in a message.
inline constexpr std::string_view kOverwrittenText =
    ": this file was overwritten while it was being read. Run the command again when nothing is "
    "writing to it.";

}  // namespace pt2calls
