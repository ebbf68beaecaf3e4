#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/permissions.h"

namespace pt2calls {
namespace {

namespace fs = std::filesystem;

std::string draft_name(const std::string& target) {
  return fs::path(target).replace_filename(fmt::format(".pt2calls.{}.part", getpid()));
}

bool is_standard_output(const struct stat& file) {
  struct stat output{};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

}  // namespace

OutputFile::OutputFile(const std::string& path) {
  struct stat status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && path.starts_with("/dev/") && is_standard_output(status))) {
    file_ = {fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "standard output"};
  } else if (exists && !S_ISREG(status.st_mode)) {
    file_ = {open(path.c_str(), O_WRONLY | O_CLOEXEC), path};
  } else {
    open_draft(path);
  }
  if (!file_.is_open()) throw Error("{}: cannot write: {}", path, errno_text());
}

void OutputFile::open_draft(const std::string& path) {
  // Symbolic links are resolved, so that commit() replaces a link's target and not the link.
  std::error_code failure;
  target_ = fs::weakly_canonical(fs::absolute(path), failure);
  if (failure) throw Error("{}: cannot write: {}", path, failure.message());
  // A nameless file leaves nothing behind however the process ends. Not every file system has them.
  int fd = open(fs::path(target_).parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (fd < 0) {
    draft_ = fmt::format("{}{}", draft_name(target_), static_cast<const void*>(this));
    fd = open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  }
  file_ = {fd, path};
  if (!file_.is_open()) return;
  permissions_ = file_.status().st_mode & ACCESSPERMS;
  keep_as_private_as(target_);
  if (draft_.empty()) return;
  // The first draft showed what the umask allows, but anyone may have opened it by now. So it is
  // replaced with a private one.
  unlink(draft_.c_str());
  file_ = {open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600), path};
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write_through(std::string_view data) {
  file_.write({buffer_.data(), used_});
  file_.write(data);
  flushed_ += std::exchange(used_, 0) + data.size();
}

void OutputFile::overwrite(uint64_t offset, std::string_view data) {
  flush();
  file_.write_at(offset, data);
}

void OutputFile::commit() {
  flush();
  if (!is_regular_file()) return;
  // This fails only on a file system that has no permissions, such as FAT.
  fchmod(file_.fd(), permissions_);
  if (draft_.empty()) {
    const std::string draft = draft_name(target_);
    // /proc/self has no files once the main thread has exited, as that of a simulated program may.
    const std::string self = fmt::format("/proc/thread-self/fd/{}", file_.fd());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw Error("{}: cannot write: {}", name(), errno_text());
    }
    draft_ = draft;
  }
  if (rename(draft_.c_str(), target_.c_str()) != 0) {
    throw Error("{}: cannot write: {}", name(), errno_text());
  }
  draft_.clear();
}

bool OutputFile::is_terminal() const { return isatty(file_.fd()) != 0; }

void OutputFile::keep_as_private_as(const std::string& source) {
  if (is_regular_file()) permissions_ &= permissions_within(source, file_.status());
}

void OutputFile::refuse_to_replace(const std::string& input) const {
  if (!is_regular_file()) return;
  std::error_code absent;
  if (fs::equivalent(target_, input, absent) ||
      target_ == fs::weakly_canonical(fs::absolute(input, absent), absent)) {
    throw Error("{}: writing here would replace {}, which this command uses. Choose another name.",
                name(), input);
  }
}

}  // namespace pt2calls
