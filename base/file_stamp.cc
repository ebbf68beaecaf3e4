#include "base/file_stamp.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "base/error.h"

namespace pt2calls {

FileStamp::FileStamp(const Descriptor& file) : name_(file.name()), status_(file.status()) {
  start_hash_ = hash_of_start(file);
}

size_t FileStamp::hash_of_start(const Descriptor& file) const {
  constexpr uint64_t kLength = 4096;
  std::string start(std::min(size(), kLength), '\0');
  start.resize(std::max<ssize_t>(pread(file.fd(), start.data(), start.size(), 0), 0));
  return std::hash<std::string>{}(start);
}

// A file system's clock moves in steps: of seconds on some, and elsewhere of a few milliseconds. A
// second change within one step leaves no mark, so a file that new is unlike itself at any other
// time.
std::string FileStamp::identity() const {
  using namespace std::chrono_literals;
  const timespec& change = status_.st_ctim;
  const FileTime changed_at(std::chrono::seconds(change.tv_sec) +
                            std::chrono::nanoseconds(change.tv_nsec));
  const bool is_new = std::chrono::abs(taken_at_ - changed_at) < (change.tv_nsec == 0 ? 2s : 10ms);
  return fmt::format("{} {} {} {} {} {}", status_.st_dev, status_.st_ino, size(),
                     written_at().time_since_epoch().count(),
                     (is_new ? taken_at_ : changed_at).time_since_epoch().count(), start_hash_);
}

std::string stamp_of_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
  return file.is_open() ? FileStamp(file).identity() : "";
}

void FileStamp::refuse_if_overwritten(const Descriptor& file) const {
  const char* const path = name_ == kStandardInputName ? "/dev/stdin" : name_.c_str();
  struct stat now{};
  if ((file.is_open() ? fstat(file.fd(), &now) : stat(path, &now)) != 0 ||
      now.st_dev != status_.st_dev || now.st_ino != status_.st_ino)
    return;
  const bool is_untouched = now.st_size == status_.st_size &&
                            now.st_mtim.tv_sec == status_.st_mtim.tv_sec &&
                            now.st_mtim.tv_nsec == status_.st_mtim.tv_nsec;
  if (is_untouched) return;
  if (now.st_size > status_.st_size &&
      (file.is_open() ? hash_of_start(file)
                      : hash_of_start({open(path, O_RDONLY | O_CLOEXEC), name_})) == start_hash_)
    return;
  throw Error("{}{}", name_, kOverwrittenText);
}

}  // namespace pt2calls
