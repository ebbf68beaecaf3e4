#include "recorder/target.h"

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/programs.h"
#include "simulator/start_point.h"
#include "simulator/tracee.h"

namespace pt2calls {

Target::Target(const RecordRequest& request) : pid_(request.pid.value_or(0)) {
  if (!request.pid) {
    const std::string& name = request.command.front();
    const Tracee tracee = Tracee::launch(request.command, Tracee::Hold::kAtStart);
    pid_ = tracee.tid();
    is_held_ = true;
    run_to_stop(name, SIGTRAP | PTRACE_EVENT_EXEC << 8);
    if (const std::optional<Address> entry =
            request.trigger.empty() ? std::nullopt : find_program_entry(tracee);
        entry && tracee.break_at(*entry)) {
      tracee.run(0);
      run_to_stop(name, SIGTRAP);
      tracee.clear_breakpoint();
      // If we died now, the process would get that SIGTRAP. So move it to a PTRACE_EVENT_STOP,
      // which has no signal.
      tracee.interrupt();
      tracee.run(0);
      run_to_stop(name, SIGTRAP | PTRACE_EVENT_STOP << 8);
    }
  }
  end_ = {static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)), "the process"};
  if (end_.is_open()) return;
  if (errno == ENOSYS)
    throw Error(
        "'record' needs Linux 5.3 or later. With --dry-run it prints a perf command to run "
        "instead.");
  throw Error("there is no process {}. 'pgrep NAME' finds one by its name.", pid_);
}

Target::~Target() {
  if (!is_held_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Target::run_to_stop(const std::string& name, int wanted_status) const {
  for (int status = 0;;) {
    if (waitpid(pid_, &status, 0) < 0) throw Error("{}: interrupted before it had started", name);
    if (!WIFSTOPPED(status))
      throw Error("{}: it ended before it could be recorded; it {}", name,
                  status == 0 ? "exited" : abnormal_end_of(status));
    if (status >> 8 == wanted_status) return;
    Tracee(pid_).run(status >> 16 == 0 ? WSTOPSIG(status) : 0);
  }
}

void Target::release() {
  if (std::exchange(is_held_, false)) Tracee(pid_).release();
}

bool Target::has_ended() {
  pollfd state{.fd = end_.fd(), .events = POLLIN};
  if (poll(&state, 1, 0) <= 0) return false;
  if (int status = 0; waitpid(pid_, &status, WNOHANG) == pid_)
    abnormal_end_ = abnormal_end_of(status);
  return true;
}

}  // namespace pt2calls
