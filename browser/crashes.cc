#include "browser/crashes.h"

#include <algorithm>
#include <map>

#include "browser/log_search.h"

namespace pt2calls::browser {
namespace {

struct LastFrames {
  std::vector<LogEntry> stack;
  SiteId last_interrupted = kNoSite;
};

// The frames that only the thread's end has closed.
LastFrames last_frames_of(const ThreadLog& log) {
  LastFrames last;
  std::optional<LogPlace> end;
  for (auto chunk = static_cast<uint32_t>(log.chunks().size()); !end && chunk-- > 0;) {
    log.scan_chunk(chunk, kNoSpan, [&](const LogEntry& entry) {
      const Record& record = entry.record;
      if (!record.is_exit() || record.via != ViaKind::kEnd) end = entry.place.next();
      if (record.kind == RecordKind::kEnter && record.via == ViaKind::kSignal)
        last.last_interrupted = record.call_site;
      return true;
    });
  }
  if (end) last.stack = stack_before(log, *end);
  return last;
}

}  // namespace

std::vector<Crash> find_crashes(const CallIndex& index, const TraceEnds& ends,
                                const RecordingFacts& facts) {
  std::vector<ThreadEnding> endings;
  std::map<ThreadId, std::vector<LogEntry>> stacks;
  for (const ThreadId thread : index.threads()) {
    const FinalStop& stop = ends.stops[index_of(thread)];
    if (!stop.has_exited) continue;
    LastFrames last = last_frames_of(index.track(thread).log());
    if (last.stack.empty()) continue;
    ThreadEnding& ending = endings.emplace_back(
        ThreadEnding{.moment = stop.moment, .last_interrupted = last.last_interrupted});
    ending.moment.thread = thread;
    for (const LogEntry& frame : last.stack) ending.stack.push_back(frame.record);
    stacks[thread] = std::move(last.stack);
  }

  std::vector<Crash> crashes;
  for (const ThreadFate& fate : fates_of(std::move(endings), ends, facts)) {
    if (fate.fault == FaultSign::kNone) continue;
    const std::vector<LogEntry>& stack = stacks[fate.ending.moment.thread];
    const auto handler = std::ranges::find(stack, ViaKind::kSignal,
                                           [](const LogEntry& frame) { return frame.record.via; });
    const bool is_handled = handler != stack.end() && handler != stack.begin();
    const LogEntry& frame = is_handled ? *std::prev(handler) : stack.back();
    const SiteId site = fate.interrupted != kNoSite ? fate.interrupted : fate.stop.next;
    const bool is_frames_own = site == kNoSite || index.context().is_inlined(frame.record.function);
    crashes.push_back(
        {fate.fault, frame, is_handled ? handler->record.moment : fate.ending.moment, site,
         is_frames_own ? frame.record.function : index.context().code.sites[site].function});
  }
  return crashes;
}

}  // namespace pt2calls::browser
