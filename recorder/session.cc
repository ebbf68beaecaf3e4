#include "recorder/session.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/interrupts.h"
#include "base/programs.h"
#include "recorder/call_watch.h"
#include "recorder/host.h"
#include "recorder/perf_command.h"
#include "recorder/perf_process.h"
#include "recorder/target.h"

namespace pt2calls {
namespace {

using Clock = std::chrono::steady_clock;

// Returns when one of them is readable, or after a short while.
void wait_for_any(const std::vector<int>& descriptors) {
  constexpr int kLongestWaitMs = 20;
  std::vector<pollfd> states;
  states.reserve(descriptors.size());
  for (const int descriptor : descriptors) states.push_back({descriptor, POLLIN});
  poll(states.data(), states.size(), kLongestWaitMs);
  // A breakpoint event whose first thread has exited always reports POLLHUP, so sleep to avoid
  // spinning.
  if (std::ranges::any_of(states, [](const pollfd& state) { return state.revents == POLLHUP; }))
    poll(nullptr, 0, 1);
}

std::string data_file_of(const RecordRequest& request) {
  return request.includes_kernel ? request.output + "/data" : request.output;
}

void require_writable_output(const std::string& output) {
  const std::filesystem::path folder = std::filesystem::absolute(output).parent_path();
  if (output == "-") throw Error("'record' writes a file. Name one with -o.");
  if (access(folder.c_str(), W_OK) != 0)
    throw Error("{}: cannot write there: {}. Name another place with -o.", output, errno_text());
}

// perf lists the threads and then opens its events. It misses a thread that is made in between.
std::unique_ptr<PerfProcess> start_perf(const std::vector<std::string>& command,
                                        const RecordRequest& request, const Host& host, int32_t pid,
                                        SessionResult& result) {
  constexpr int kMostTries = 5;
  for (int tries = 1;; ++tries) {
    const std::vector<int32_t> old_threads = threads_of(pid);
    auto perf = std::make_unique<PerfProcess>(command, data_file_of(request));
    while (!perf->is_ready()) {
      if (perf->has_ended())
        throw Error("{}", perf->failure().empty() ? "the process ended before perf was recording"
                                                  : perf->failure());
      if (Interrupts::received() != 0) throw Error("interrupted before perf was recording");
      wait_for_any({perf->answers()});
    }
    result.missed_threads = std::ranges::count_if(threads_of(pid), [&](int32_t tid) {
      return std::ranges::count(old_threads, tid) == 0 && !is_traced(host, tid);
    });
    const bool can_save = !request.uses_ring() || !perf->has_lost_a_thread();
    if (can_save && (result.missed_threads == 0 || tries == kMostTries)) return perf;
    perf.reset();
    // Remove this attempt's file. The next perf would otherwise rename it to .old, replacing the
    // user's earlier recording.
    std::error_code ignored;
    std::filesystem::remove(data_file_of(request), ignored);
    if (request.includes_kernel) std::filesystem::remove_all(request.output, ignored);
    if (tries == kMostTries)
      throw Error(
          "threads keep exiting while perf starts, and it then cannot save a ring.\nStart the "
          "program with 'pt2calls record -- COMMAND', or record without a ring.");
  }
}

void follow(const RecordRequest& request, Target& target, PerfProcess& perf, CallWatch* watch,
            SessionResult& result) {
  const Clock::time_point deadline =
      request.duration_ns ? Clock::now() + std::chrono::nanoseconds(*request.duration_ns)
                          : Clock::time_point::max();
  std::vector<int> descriptors = watch == nullptr ? std::vector<int>{} : watch->descriptors();
  descriptors.insert(descriptors.end(), {target.end(), perf.answers()});
  bool was_tracing = true;
  for (bool is_over = false; !is_over;) {
    wait_for_any(descriptors);
    is_over = target.has_ended() || perf.has_ended() || Interrupts::received() != 0 ||
              Clock::now() > deadline;
    // The trace is off while perf saves the rings, so calls until then cannot be caught.
    const bool is_tracing = perf.is_ready();
    if (watch == nullptr) continue;
    if (!std::exchange(was_tracing, is_tracing) || !is_tracing) watch->forget_calls();
    const std::optional<Trigger> call = watch->take_call();
    if (!call || !is_tracing) continue;
    result.triggers.push_back(*call);
    // perf saves the rings once more as it ends.
    is_over |= result.triggers.size() == request.count;
    if (!is_over) perf.take_snapshot();
  }
}

}  // namespace

SessionResult record(const RecordRequest& request,
                     const std::function<void(int32_t pid)>& on_start) {
  const Host host = Host::of_this_machine();
  require_pt(host);
  if (!find_program("perf"))
    throw Error(
        "perf was not found. Install it: linux-perf on Debian, linux-tools-generic on Ubuntu, perf "
        "on Fedora.");
  require_writable_output(request.output);
  std::vector<std::string> command = perf_command_for(request, host);

  Target target(request);
  require_right_to_trace(host, request, target.pid());
  std::optional<CallWatch> watch;
  if (!request.trigger.empty()) watch.emplace(request, target.pid(), host);

  command.insert(command.end(), {"-p", std::to_string(target.pid())});
  SessionResult result;
  const std::unique_ptr<PerfProcess> started =
      start_perf(command, request, host, target.pid(), result);
  PerfProcess& perf = *started;
  if (watch) watch->forget_calls();
  on_start(target.pid());
  target.release();

  follow(request, target, perf, watch ? &*watch : nullptr, result);
  perf.stop();
  if (watch) result.unseen_calls = watch->unseen_calls();
  watch.reset();
  while (!perf.has_ended()) wait_for_any({});
  result.perf_failure = perf.failure();
  if (!target.has_ended() && !request.pid) result.running_pid = target.pid();
  result.abnormal_end = target.abnormal_end();

  if (!result.triggers.empty() && result.perf_failure.empty()) {
    const Descriptor file(open(data_file_of(request).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC),
                          data_file_of(request));
    file.write(trailer_with(result.triggers));
  }
  return result;
}

}  // namespace pt2calls
