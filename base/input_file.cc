#include "base/input_file.h"

#include <fcntl.h>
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

InputFile InputFile::open_regular(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error("{}: not a regular file", path);
  }
  return {open_for_reading(path), path};
}

InputFile InputFile::open(const std::string& path) {
  Descriptor file =
      path == "-" ? Descriptor(dup(STDIN_FILENO), kStandardInputName) : open_for_reading(path);
  std::string name = file.name();
  const mode_t mode = file.status().st_mode;
  if (S_ISREG(mode)) return {std::move(file), std::move(name)};
  if (S_ISFIFO(mode) || S_ISSOCK(mode)) return {copy_to_temporary(file), std::move(name)};
  throw Error("{}: not a file or a pipe", name);
}

}  // namespace pt2calls
