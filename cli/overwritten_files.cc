#include "cli/overwritten_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <csignal>
#include <string_view>

#include "base/file_stamp.h"
#include "cli/commands.h"

// All of this runs in a signal handler, so it takes no lock and allocates nothing.

namespace pt2calls {
namespace {

using MapsLine = std::array<char, PATH_MAX + 128>;

// A line reads "start-end permissions offset device inode path".
std::string_view path_if_line_covers(std::string_view line, uintptr_t address) {
  uintptr_t start = 0;
  uintptr_t end = 0;
  const char* const dash = std::from_chars(line.begin(), line.end(), start, 16).ptr;
  if (dash != line.end()) std::from_chars(dash + 1, line.end(), end, 16);
  if (address < start || address >= end) return {};
  return line.substr(std::min(line.find('/'), line.size()));
}

// This reads /proc/self/maps, because that also lists the files that libelf maps by itself.
std::string_view file_mapped_at(uintptr_t address, MapsLine& line) {
  const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  size_t length = 0;
  for (char c = 0; read(maps, &c, 1) == 1;) {
    if (c != '\n') {
      if (length < line.size()) line[length++] = c >= 0 && c < ' ' ? '?' : c;
      continue;
    }
    const std::string_view path = path_if_line_covers({line.data(), length}, address);
    if (!path.empty()) return path;
    length = 0;
  }
  return {};
}

void on_bus_error(int number, siginfo_t* fault, void* /*context*/) {
  // Several workers may fault at once, and only the first prints the message.
  static std::atomic_flag is_handled;
  while (is_handled.test_and_set()) pause();
  MapsLine line;
  const std::string_view path =
      fault->si_code == BUS_ADRERR
          ? file_mapped_at(reinterpret_cast<uintptr_t>(fault->si_addr), line)
          : std::string_view();
  if (path.empty()) {
    static_cast<void>(signal(number, SIG_DFL));
    static_cast<void>(raise(number));
    return;
  }
  using namespace std::string_view_literals;
  for (const std::string_view part : {"pt2calls: "sv, path, kOverwrittenText, "\n"sv}) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  _exit(static_cast<int>(ExitStatus::kFailed));
}

}  // namespace

void exit_if_mapped_file_shrinks() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace pt2calls
