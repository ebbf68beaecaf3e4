#include "recorder/session.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <ranges>

#include "base/error.h"
#include "base/interrupts.h"
#include "base/programs.h"
#include "recorder/call_watch.h"
#include "recorder/destination.h"
#include "recorder/host.h"
#include "recorder/perf_command.h"
#include "recorder/perf_process.h"
#include "recorder/target.h"
#include "recorder/traced_code.h"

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

std::vector<int32_t> threads_of_all(const std::vector<int32_t>& pids) {
  std::vector<int32_t> tids;
  for (const int32_t pid : pids) std::ranges::copy(threads_of(pid), std::back_inserter(tids));
  return tids;
}

// A trigger is wanted in the workers that a server has forked already, as in those to come.
std::vector<int32_t> processes_to_record(const RecordRequest& request, int32_t pid) {
  return request.trigger.empty() ? std::vector{pid} : process_and_workers(pid);
}

// Returns whether perf is recording. If not, it has ended.
bool wait_until_ready(PerfProcess& perf) {
  for (;;) {
    if (Interrupts::received() != 0) throw Error("interrupted before perf was recording");
    if (perf.is_ready()) return true;
    if (perf.has_ended()) return false;
    wait_for_any({perf.answers()});
  }
}

[[noreturn]] void refuse_failed_start(const std::string& failure,
                                      const std::vector<std::string>& options) {
  if (failure.empty()) throw Error("the process ended before perf was recording");
  const auto filter = std::ranges::find(options, std::string("--filter"));
  // perf quotes a filter that the kernel has refused.
  const bool is_filter_refused =
      filter != options.end() && failure.find(filter[1]) != std::string::npos;
  const bool has_range_without_file =
      is_filter_refused && std::ranges::count(filter[1], '@') <= std::ranges::count(filter[1], ',');
  throw Error("{}{}", failure,
              has_range_without_file ? "\nA range without a file's name needs Linux 5.18." : "");
}

// perf lists the threads and then opens its events. It misses a thread that is made in between, and
// fails if a process has gone.
std::unique_ptr<PerfProcess> start_perf(const std::vector<std::string>& options,
                                        const RecordRequest& request, Host host, int32_t pid,
                                        const Destination& destination, SessionResult& result) {
  constexpr int kMostTries = 5;
  const std::vector<int32_t> first_pids = processes_to_record(request, pid);
  for (int tries = 1;; ++tries) {
    std::vector<int32_t> pids = processes_to_record(request, pid);
    // Workers that come and go so quickly are better left out. They count as missed.
    if (tries == kMostTries)
      std::erase_if(pids, [&](int32_t one) { return std::ranges::count(first_pids, one) == 0; });
    const std::vector<int32_t> old_threads = threads_of_all(pids);
    std::vector<std::string> command = options;
    std::ranges::copy(other_events_for(request, host), std::back_inserter(command));
    command.insert(command.end(),
                   {"-o", destination.draft(), "-p", fmt::to_string(fmt::join(pids, ","))});
    auto perf = std::make_unique<PerfProcess>(
        command, destination.draft() + (request.includes_kernel ? "/data" : ""), host,
        request.uses_ring());
    if (wait_until_ready(*perf)) {
      result.missed_threads = std::ranges::count_if(
          threads_of_all(processes_to_record(request, pid)), [&](int32_t tid) {
            return std::ranges::count(old_threads, tid) == 0 && !is_traced(host, tid);
          });
      const bool can_save = !request.uses_ring() || !perf->has_lost_a_thread();
      if (can_save && (result.missed_threads == 0 || tries == kMostTries)) return perf;
    } else if (std::ranges::none_of(pids | std::views::drop(1), is_gone) &&
               // A perf that was built without libtraceevent refuses all tracepoints.
               (!std::exchange(host.may_see_wakings, false) || perf->failure().empty())) {
      refuse_failed_start(perf->failure(), options);
    }
    perf.reset();
    destination.discard_draft();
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
    is_over ? perf.freeze() : perf.take_snapshot();
  }
}

// Looks up the code that the request names, for perf's filter and for the trigger's breakpoints.
void aim(const RecordRequest& request, const Host& host, int32_t pid,
         std::vector<std::string>& command, std::optional<CallWatch>& watch,
         SessionResult& result) {
  LoadedCode code(pid, TracedCode::files_among(request.filter));
  std::optional<TracedCode> filter;
  if (!request.filter.empty())
    command.insert(command.end(), {"--filter", filter.emplace(request.filter, code, host).text()});
  if (request.trigger.empty()) return;
  const std::vector<TriggerSite> sites = find_trigger_sites(request, code);
  result.is_trigger_traced = !filter || std::ranges::any_of(sites, [&](const TriggerSite& site) {
    return site.kind == SiteKind::kEntry && filter->holds(site.module, site.offset);
  });
  watch.emplace(request, sites, code, processes_to_record(request, pid), host);
}

// Throws Error if the recording is not whole.
void finish_file(const PerfProcess& perf, const Destination& destination,
                 const std::vector<Trigger>& triggers) {
  if (!perf.failure().empty()) throw Error("{}", perf.failure());
  if (!destination.is_whole())
    throw Error("perf could not finish its file, perhaps on a full disk.{}",
                perf.quoted_messages());
  if (!triggers.empty()) {
    const std::string path = destination.data_file();
    Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), path)
        .write(trailer_with(triggers));
  }
  destination.commit();
}

}  // namespace

std::vector<std::string> equivalent_perf_command(const RecordRequest& request) {
  const Host host = Host::of_this_machine();
  std::vector<std::string> words = perf_command_for(request, host);
  if (!request.filter.empty()) {
    std::vector<std::string> files = TracedCode::files_among(request.filter);
    if (!request.pid)
      files.push_back(find_program(request.command.front()).value_or(request.command.front()));
    LoadedCode code(request.pid, files);
    words.insert(words.end(), {"--filter", TracedCode(request.filter, code, host).text()});
  }
  std::ranges::copy(other_events_for(request, host), std::back_inserter(words));
  words.insert(words.end(), {"-o", request.output});
  if (request.pid) words.insert(words.end(), {"-p", std::to_string(*request.pid)});
  if (!request.pid) words.emplace_back("--");
  words.insert(words.end(), request.command.begin(), request.command.end());
  return words;
}

SessionResult record(const RecordRequest& request,
                     const std::function<void(int32_t pid)>& on_start) {
  const Host host = Host::of_this_machine();
  require_pt(host, request);
  require_perf(host);
  const Destination destination(request.output);
  std::vector<std::string> command = perf_command_for(request, host);

  Target target(request);
  require_right_to_trace(host, request, target.pid());
  SessionResult result;
  std::optional<CallWatch> watch;
  if (request.names_code()) aim(request, host, target.pid(), command, watch, result);

  std::unique_ptr<PerfProcess> perf;
  try {
    perf = start_perf(command, request, host, target.pid(), destination, result);
  } catch (const Error&) {
    destination.discard_draft();
    throw;
  }
  if (watch) watch->forget_calls();
  on_start(target.pid());
  target.release();

  follow(request, target, *perf, watch ? &*watch : nullptr, result);
  perf->stop();
  if (watch) {
    result.unseen_calls = watch->unseen_calls();
    result.unwatched_processes = watch->unwatched_processes();
    watch.reset();
  }
  while (!perf->has_ended()) wait_for_any({});
  if (!target.has_ended() && !request.pid) result.running_pid = target.pid();
  result.abnormal_end = target.abnormal_end();
  try {
    finish_file(*perf, destination, result.triggers);
  } catch (const Error& error) {
    result.failure =
        fmt::format("{}\nWhat perf wrote is kept in {}, and pt2calls reads as much as there is.",
                    error.what(), destination.draft());
  }
  return result;
}

}  // namespace pt2calls
