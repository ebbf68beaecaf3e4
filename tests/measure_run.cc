// The benchmark's stopwatch. It runs a command with its output discarded, and prints what that cost
// as JSON. Unlike time(1), it gives the main thread's CPU time apart from the whole process's.

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <exception>
#include <fstream>

#include "base/error.h"

namespace pt2calls {
namespace {

pid_t start(char** command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t pid = 0;
  errno = posix_spawnp(&pid, command[0], &actions, nullptr, command, environ);
  if (errno != 0) throw Error("{}: {}", command[0], errno_text());
  posix_spawn_file_actions_destroy(&actions);
  return pid;
}

// The kernel keeps this figure only until the process is reaped.
double main_thread_seconds(pid_t pid) {
  const std::string path = fmt::format("/proc/{0}/task/{0}/schedstat", pid);
  double nanoseconds = 0;
  if (!(std::ifstream(path) >> nanoseconds)) throw Error("{}: cannot be read", path);
  return nanoseconds / 1e9;
}

double seconds_in(const timeval& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
}

void measure(char** command) {
  const auto began = std::chrono::steady_clock::now();
  const pid_t pid = start(command);
  siginfo_t ending{};
  if (waitid(P_PID, pid, &ending, WEXITED | WNOWAIT) != 0) throw Error("waitid: {}", errno_text());
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
  const double main_thread = main_thread_seconds(pid);
  int status = 0;
  rusage usage{};
  if (wait4(pid, &status, 0, &usage) != pid || status != 0) throw Error("{} failed", command[0]);
  fmt::print(R"({{"wall": {}, "cpu": {}, "main_thread": {}, "megabytes": {}}})"
             "\n",
             wall.count(), seconds_in(usage.ru_utime) + seconds_in(usage.ru_stime), main_thread,
             usage.ru_maxrss * 1024 / 1'000'000);
}

}  // namespace
}  // namespace pt2calls

int main(int argc, char** argv) try {
  if (argc < 2) throw pt2calls::Error("usage: measure-run COMMAND...");
  pt2calls::measure(argv + 1);
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "measure-run: %s\n", error.what()));
  return 2;
}
