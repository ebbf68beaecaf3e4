#include "xray/traced_threads.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace pt2calls::xray {

TracedThreads::Landmark TracedThreads::landmark_of(FunctionId id) {
  Landmark& landmark = landmarks_[id];
  if (landmark != Landmark::kUnknown) return landmark;
  const Function& function = context_.code.functions[id];
  if (function.role == Role::kTrampoline) return landmark = Landmark::kTrampoline;
  if (function.name == "main") return landmark = Landmark::kMain;
  if (function.name == "exit") return landmark = Landmark::kExit;
  if (function.name == "__xray_log_finalize") return landmark = Landmark::kFinalize;
  // libc calls this when a thread ends in good order.
  return landmark = function.name == "__call_tls_dtors" ? Landmark::kThreadEnd : Landmark::kNone;
}

void TracedThreads::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    State& state = states_[record.moment.thread];
    if (state.thread == nullptr) {
      const Thread& identity = context_.thread(record.moment.thread);
      state.thread = &threads.emplace_back(
          TracedThread{identity.pid, identity.tid, PagedVector<Token>(pages_),
                       PagedVector<SledFacts>(pages_), PagedVector<size_t>(pages_)});
    }
    if (const std::optional<Crossing> crossing = projection_.project(record)) {
      on_crossing(record, crossing->kind, state);
    } else if (record.kind == RecordKind::kEnter) {
      on_enter(record, state);
    } else if (record.is_exit()) {
      on_exit(record, state);
    } else if (record.kind == RecordKind::kGap) {
      state.thread->ends_in_gap = true;
      state.awaits_logger = false;
    }
  }
}

void TracedThreads::on_enter(const Record& record, State& state) {
  TracedThread& thread = *state.thread;
  if (record.via == ViaKind::kInferred && thread.tokens.empty()) thread.starts_midway = true;
  if (record.via != ViaKind::kSignal) state.awaits_logger = false;
  ++state.depth;
  const Landmark landmark = landmark_of(record.function);
  if (landmark == Landmark::kTrampoline) {
    state.trampolines.push_back(state.depth);
    state.awaits_logger =
        record.via != ViaKind::kInferred && std::exchange(state.has_just_crossed, false);
  }
  if (landmark == Landmark::kMain && record.via == ViaKind::kCall && thread.before_main == 0)
    thread.before_main = thread.tokens.size();
  if (landmark == Landmark::kThreadEnd) thread.ends_cleanly = true;
  if (landmark != Landmark::kExit && landmark != Landmark::kFinalize) return;
  for (TracedThread& other : threads) {
    if (other.pid == thread.pid && !other.from_shutdown) other.from_shutdown = other.tokens.size();
  }
}

void TracedThreads::on_exit(const Record& record, State& state) {
  if (!state.trampolines.empty() && state.trampolines.back() == state.depth) {
    state.trampolines.pop_back();
    PagedVector<SledFacts>& all = state.thread->facts;
    if (std::exchange(state.awaits_logger, false) && !all.empty()) {
      all.update(all.size() - 1, [](SledFacts& last) { last.reached_no_logger = true; });
      state.thread->has_sled_without_logger = true;
    }
  }
  if (!state.logged_frames.empty() && state.logged_frames.back() == state.depth) {
    state.logged_frames.pop_back();
    state.thread->unwindings.push_back(state.thread->tokens.size());
  }
  // After an exec, the new program writes its own log, so it starts a new TracedThread.
  if (--state.depth == 0 && record.via == ViaKind::kExec) state = {};
}

void TracedThreads::on_crossing(const Record& crossing, EntryKind kind, State& state) {
  TracedThread& thread = *state.thread;
  const size_t index = thread.tokens.size();
  if (index == UINT32_MAX) {
    throw Error("thread {} crosses more than {} sleds, which is more than diff can compare",
                thread.tid, index);
  }
  thread.tokens.push_back({crossing.function, kind});
  thread.facts.push_back({.is_patched = crossing.is_patched,
                          .interrupted_logger = !state.trampolines.empty(),
                          .follows_gap = std::exchange(thread.ends_in_gap, false)});
  has_patched_sleds |= crossing.is_patched;
  thread.has_unpatched_sled |= !crossing.is_patched;
  state.has_just_crossed = crossing.is_patched;
  uint32_t& open_count = state.open_counts[crossing.function];
  if (kind == EntryKind::kEnter) {
    state.open_calls.push_back({index, crossing.function, crossing.moment.time});
    ++open_count;
    state.logged_frames.push_back(state.depth);
  } else if (!state.logged_frames.empty() && state.logged_frames.back() == state.depth) {
    state.logged_frames.pop_back();
  }
  for (bool is_closed = kind == EntryKind::kEnter || open_count == 0; !is_closed;
       state.open_calls.pop_back()) {
    const OpenCall& call = state.open_calls.back();
    --state.open_counts[call.function];
    is_closed = call.function == crossing.function;
    if (!is_closed) continue;
    thread.facts.update(call.index, [&](SledFacts& facts) {
      facts.extent = static_cast<uint32_t>(index - call.index + 1);
      facts.length_us = static_cast<uint32_t>(
          std::min<uint64_t>((crossing.moment.time - call.start) / 1000, UINT32_MAX));
    });
  }
}

void TracedThreads::finish() {
  states_ = {};
  std::erase_if(threads, [](const TracedThread& thread) { return thread.tokens.empty(); });
}

}  // namespace pt2calls::xray
