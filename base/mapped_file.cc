#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace pt2calls {
namespace {

Descriptor open_for_reading(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) throw Error("{}: {}", path, errno_text());
  return {fd, path};
}

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  if (fstat(file.fd(), &status) != 0) throw Error("{}: {}", file.name(), errno_text());
  return status;
}

Descriptor copy_to_temporary(const Descriptor& source) {
  Descriptor copy = Descriptor::temporary();
  std::string block(size_t{1} << 20, '\0');
  for (;;) {
    const ssize_t count = read(source.fd(), block.data(), block.size());
    if (count == 0) return copy;
    if (count > 0) {
      copy.write(std::string_view(block).substr(0, count));
    } else if (errno != EINTR) {
      throw Error("{}: cannot read: {}", source.name(), errno_text());
    }
  }
}

}  // namespace

void MappedFile::Unmap::operator()(uint8_t* data) const { munmap(data, size); }

MappedFile::MappedFile(Descriptor file, std::string name)
    : file_(std::move(file)), name_(std::move(name)) {
  const auto size = static_cast<size_t>(status_of(file_).st_size);
  if (size == 0) return;
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file_.fd(), 0);
  if (data == MAP_FAILED) throw Error("{}: cannot map into memory: {}", name_, errno_text());
  data_ = {static_cast<uint8_t*>(data), Unmap{size}};
}

MappedFile MappedFile::open_regular(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error("{}: not a regular file", path);
  }
  return {open_for_reading(path), path};
}

MappedFile MappedFile::open_input(const std::string& path) {
  Descriptor file =
      path == "-" ? Descriptor(dup(STDIN_FILENO), "standard input") : open_for_reading(path);
  std::string name = file.name();
  const mode_t mode = status_of(file).st_mode;
  if (S_ISREG(mode)) return {std::move(file), std::move(name)};
  if (S_ISFIFO(mode) || S_ISSOCK(mode)) return {copy_to_temporary(file), std::move(name)};
  throw Error("{}: not a file or a pipe", name);
}

void MappedFile::release_pages() const {
  if (data_) madvise(data_.get(), bytes().size(), MADV_DONTNEED);
}

}  // namespace pt2calls
