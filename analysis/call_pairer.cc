#include "analysis/call_pairer.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace pt2calls {
namespace {

// One transfer may enter a whole chain of inlined calls.
uint64_t most_calls_in(const SkippedSpan& span) { return uint64_t{span.transfers} << 12; }

}  // namespace

inline Cost CallPairer::cost_until(const Record& record, ThreadState& thread) {
  if (thread.clock) [[unlikely]]
    return Cost::until(thread.clock->read(record));
  return Cost::until(record.moment);
}

inline void CallPairer::on_exit(const Record& exit, ThreadState& thread) {
  const Call& call = thread.stack.frames().back();
  if (thread.shared && thread.shared->call.depth == call.depth) [[unlikely]]
    thread.shared = std::shared_ptr(thread.shared->parent);
  thread.stack.close({.now = cost_until(exit, thread),
                      .insns = exit.moment.insns,
                      .via = exit.via,
                      .is_guess = exit.guess,
                      .jumps_back = exit.jumps_back},
                     reducer_);
  // Thousands of threads that have ended must not each keep their memory.
  if (exit.via == ViaKind::kEnd && thread.stack.frames().empty()) [[unlikely]]
    thread.stack = {};
}

[[gnu::noinline]] void CallPairer::on_mark(const Record& record, ThreadState& thread) {
  const auto innermost_first = std::views::reverse(thread.stack.frames());
  if (record.kind == RecordKind::kOverhead && !thread.clock) thread.clock.emplace();
  if (record.kind == RecordKind::kGap) {
    for (Call& call : innermost_first) {
      if (std::exchange(call.has_gap, true)) break;
    }
  } else if (record.is_trigger()) {
    const auto caught = std::ranges::find(innermost_first, record.function, &Call::function);
    if (caught != innermost_first.end()) caught->is_trigger = true;
  }
  reducer_.mark(record, cost_until(record, thread), thread.stack.frames());
}

[[gnu::flatten]] void CallPairer::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    ThreadState& thread = threads_[record.moment.thread];
    if (record.kind == RecordKind::kEnter) {
      Call& call = thread.stack.next();
      call.enter = record;
      call.start = cost_until(record, thread);
      call.is_guess = record.guess;
      thread.stack.open(order_++, reducer_);
    } else if (record.is_exit()) {
      on_exit(record, thread);
    } else {
      on_mark(record, thread);
    }
  }
}

bool CallPairer::skip(SkippedSpan& span) {
  order_ += most_calls_in(span);
  Call* const parent = threads_[span.end.thread].stack.top();
  reducer_.skip(span, parent);
  return reducer_.wants_span(span, parent) &&
         has_wanted_calls_.may_have(
             span, [&](const LongestCall& call) { return reducer_.wants(call.function); });
}

CallPairer::Bookmark CallPairer::bookmark(const SkippedSpan& span) {
  ThreadState& thread = threads_[span.end.thread];
  for (const Call& call :
       thread.stack.frames().subspan(thread.shared ? thread.shared->call.depth + 1 : 0))
    thread.shared = std::make_shared<const SharedFrame>(call, std::move(thread.shared));
  return {thread.shared, order_ - most_calls_in(span)};
}

}  // namespace pt2calls
