#include "recorder/host.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "base/error.h"

namespace pt2calls {
namespace {

constexpr std::string_view kPtFolder = "/sys/bus/event_source/devices/intel_pt/";

std::optional<int64_t> number_in_file(const std::string& path,
                                      std::ios_base& (&base)(std::ios_base&) = std::dec) {
  int64_t number = 0;
  return std::ifstream(path) >> base >> number ? std::optional(number) : std::nullopt;
}

int64_t paranoia() { return number_in_file("/proc/sys/kernel/perf_event_paranoid").value_or(2); }

// The list reads as "0-3,8".
std::vector<int> online_cpus() {
  std::vector<int> cpus;
  std::ifstream list("/sys/devices/system/cpu/online");
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    while (first <= last) cpus.push_back(first++);
  }
  return cpus;
}

bool may_lock_any_memory() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return paranoia() < 0 || (syscall(SYS_capget, &header, sets.data()) == 0 &&
                            (sets[0].effective >> CAP_IPC_LOCK & 1) != 0);
}

Descriptor open_pt_event(const Host& host, int32_t tid, bool includes_kernel) {
  perf_event_attr attr{.type = host.pt_type.value_or(0)};
  attr.disabled = attr.exclude_hv = 1;
  attr.exclude_kernel = !includes_kernel;
  return open_event(attr, tid, -1);
}

}  // namespace

Host Host::of_this_machine() {
  const auto capability = [](const std::string& name) {
    return number_in_file(fmt::format("{}caps/{}", kPtFolder, name), std::hex).value_or(0);
  };
  Host host{
      .has_cyc = capability("psb_cyc") != 0,
      .mtc_periods = static_cast<uint64_t>(capability("mtc") != 0 ? capability("mtc_periods") : 0),
      .cpus = online_cpus(),
      .memory_bytes = sysconf(_SC_PHYS_PAGES) * kPageBytes};
  if (const auto type = number_in_file(fmt::format("{}type", kPtFolder)))
    host.pt_type = static_cast<uint32_t>(*type);
  if (host.cpus.empty())
    throw Error("/sys does not list the CPUs, which recording needs. Mount it.");
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  // The user may lock perf_event_mlock_kb for each CPU, and RLIMIT_MEMLOCK on top of that.
  if (limit.rlim_cur != RLIM_INFINITY && !may_lock_any_memory())
    host.lockable_bytes =
        limit.rlim_cur + (host.cpus.size() * 1024 *
                          number_in_file("/proc/sys/kernel/perf_event_mlock_kb").value_or(0));
  return host;
}

Descriptor open_event(perf_event_attr attr, int32_t tid, int cpu) {
  attr.size = sizeof attr;
  return {static_cast<int>(syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC)),
          "a perf event"};
}

std::vector<int32_t> threads_of(int32_t pid) {
  std::vector<int32_t> tids;
  std::error_code gone;
  for (const auto& entry :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", pid), gone))
    tids.push_back(std::stoi(entry.path().filename()));
  return tids;
}

// A thread can have only one Intel PT event, so opening a second one fails.
bool is_traced(const Host& host, int32_t tid) { return !open_pt_event(host, tid, false).is_open(); }

void require_pt(const Host& host) {
  if (host.pt_type) return;
  throw Error(
      "this machine has no Intel PT. That needs an Intel processor from Broadwell on, and most "
      "virtual machines hide it.\n"
      "Without it, make a recording in software: pt2calls simulate --fast -- COMMAND");
}

void require_right_to_trace(const Host& host, const RecordRequest& request, int32_t pid) {
  if (request.includes_kernel && !std::ifstream("/proc/kcore"))
    throw Error(
        "--kernel needs to read /proc/kcore: {}.\nRun it as root, on a kernel that is not in "
        "lockdown.",
        errno_text());
  if (open_pt_event(host, pid, request.includes_kernel).is_open()) return;
  const int cause = errno;
  if (cause == ESRCH)
    throw Error("there is no process {}. 'pgrep NAME' finds one by its name.", pid);
  if (cause == EBUSY)
    throw Error(
        "Intel PT is in use, for this process or for whole CPUs. End the other recording; 'pgrep "
        "-a perf' may show it.");
  if (cause != EACCES && cause != EPERM)
    throw Error("the kernel refuses to trace process {}: {}", pid, errno_text());
  if (paranoia() > 2) {
    throw Error(
        "no permission to record, because kernel.perf_event_paranoid is {}.\nRun it as root, or "
        "allow users to record their own programs with: sudo sysctl kernel.perf_event_paranoid=2",
        paranoia());
  }
  throw Error(
      "no permission to trace process {}. Run it as that process's user or as root.\nIn a "
      "container, add --cap-add=PERFMON.",
      pid);
}

}  // namespace pt2calls
