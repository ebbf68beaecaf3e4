#include "analysis/call_timer.h"

#include <utility>

namespace pt2calls {

// The kernel's part of a wait counts too. Where the recording has no thread switches, a wait is
// any stretch in which hardly an instruction ran.
uint64_t CallTimer::idle_ns_between(const Moment& from, const Moment& until) const {
  constexpr uint64_t kShortestWaitNs = 2000;
  constexpr uint64_t kMostNsPerInstruction = 100;
  if (context_.is_log()) return 0;
  const uint64_t ns = until.time - from.time;
  const uint64_t off_cpu_ns = until.off_cpu_ns - from.off_cpu_ns;
  const bool has_stalled =
      ns > kShortestWaitNs + (kMostNsPerInstruction * (until.insns - from.insns));
  return has_stalled && (off_cpu_ns > 0 || !context_.has_off_cpu_time) ? ns
                                                                       : std::min(ns, off_cpu_ns);
}

void CallTimer::on_enter(const Record& enter, bool is_loaders, ThreadState& thread) {
  ++thread.depth;
  if (enter.is_resolver && thread.resolver_depth == 0) thread.resolver_depth = thread.depth;
  if (!is_wanted_[enter.function]) return;
  std::optional<TimedCall> call;
  if (context_.is_inlined(enter.function))
    call = std::exchange(thread.paused.at(enter.call_site, thread.depth), std::nullopt);
  if (call && enter.via != ViaKind::kResumed) take(*std::exchange(call, std::nullopt));
  if (counts_as_call(enter.via)) {
    const bool is_first = std::exchange(thread.has_called[enter.function], 1) == 0;
    call = {.enter = enter, .is_start_up = is_first || is_loaders || thread.resolver_depth > 0};
  }
  if (!call) return;
  call->ns -= thread.last.time.value;
  call->insns -= thread.last.insns;
  call->idle_ns -= thread.idle_ns;
  call->is_guess |= enter.guess;
  thread.open.push_back({*call, thread.depth, thread.gaps});
}

void CallTimer::on_exit(const Record& exit, ThreadState& thread) {
  const size_t depth = thread.depth--;
  if (thread.resolver_depth == depth) thread.resolver_depth = 0;
  if (thread.open.empty() || thread.open.back().depth != depth) return;
  TimedCall& call = thread.open.back().call;
  call.ns += thread.last.time.value;
  call.insns += thread.last.insns;
  call.idle_ns += thread.idle_ns;
  call.is_guess |= exit.guess || thread.gaps != thread.open.back().gaps_before;
  call.has_ended = exit.via != ViaKind::kEnd && exit.via != ViaKind::kGap &&
                   exit.via != ViaKind::kSuspend && exit.via != ViaKind::kExec;
  if (context_.is_inlined(exit.function)) {
    thread.paused.at(call.enter.call_site, depth) = call;
  } else {
    take(call);
  }
  thread.open.pop_back();
}

void CallTimer::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    ThreadState& thread = threads_[record.moment.thread];
    const Moment now = thread.clock.read(record);
    if (thread.depth > 0)
      thread.idle_ns += thread.resolver_depth > 0 ? now.time - thread.last.time
                                                  : idle_ns_between(thread.last, now);
    thread.last = now;
    const bool is_loaders = thread.loader.follow(record, context_);
    if (record.kind == RecordKind::kEnter) on_enter(record, is_loaders, thread);
    if (record.is_exit()) on_exit(record, thread);
    if (record.kind == RecordKind::kGap) ++thread.gaps;
    if (!record.is_trigger()) continue;
    const auto caught = std::find_if(
        thread.open.rbegin(), thread.open.rend(),
        [&](const OpenCall& open) { return open.call.enter.function == record.function; });
    if (caught != thread.open.rend()) caught->call.is_trigger = true;
  }
}

void CallTimer::finish() {
  for (ThreadState& thread : threads_.values())
    thread.paused.take_all([&](const TimedCall& call) { take(call); });
}

}  // namespace pt2calls
