#include "browser/excerpts.h"

#include "analysis/call_pairer.h"
#include "browser/log_search.h"
#include "calltree/record_writer.h"
#include "filters/overhead.h"

namespace pt2calls::browser {
namespace {

// Gives exits their functions back, which the log does not keep.
class Feeder {
 public:
  explicit Feeder(RecordSink& sink) : sink_(sink), writer_(sink) {}

  [[gnu::always_inline]] void give(const Record& record) {
    if (depth_ + 2 > open_.size()) [[unlikely]]
      open_.resize(2 * (depth_ + 2));
    // Field by field: a wide copy of what was just stored in parts stalls the processor.
    Record& out = writer_.room_for(1).front();
    out.moment.time = record.moment.time;
    out.moment.thread = record.moment.thread;
    out.moment.insns = record.moment.insns;
    out.moment.cpu = record.moment.cpu;
    out.moment.off_cpu_ns = record.moment.off_cpu_ns;
    out.function = record.is_exit() ? open_[depth_].function : record.function;
    out.call_site = record.call_site;
    out.kind = record.kind;
    out.via = record.via;
    out.cause = record.cause;
    out.guess = record.guess;
    out.has_unknown_caller = record.has_unknown_caller;
    out.is_resolver = record.is_resolver;
    open_[depth_ + 1] = {record.function, record.guess};
    // The period may end before the exits can say that these frames span a gap.
    if (record.kind == RecordKind::kGap) [[unlikely]] {
      for (OpenFrame& frame : std::span(open_).first(depth_ + 1)) frame.is_guess = true;
    }
    depth_ += size_t{record.kind == RecordKind::kEnter} - size_t{record.is_exit()};
    writer_.commit(1);
  }

  [[nodiscard]] size_t depth() const { return depth_; }
  void cut_short_innermost(const Moment& moment, bool is_guess) {
    give(cut_short({.guess = is_guess || open_[depth_].is_guess}, moment));
  }

  void finish() {
    writer_.flush();
    sink_.finish();
  }

 private:
  struct OpenFrame {
    FunctionId function{};
    bool is_guess = false;
  };

  RecordSink& sink_;
  RecordWriter writer_;
  std::vector<OpenFrame> open_;  // From index 1; longer than is needed.
  size_t depth_ = 0;
};

// Reports progress as the share of chunks read so far.
class ChunkCounter {
 public:
  ChunkCounter(Progress& progress, uint64_t all) : progress_(progress), all_(all) {}
  void count() { progress_.report(std::min(done_++, all_), all_); }

  [[nodiscard]] auto wanting_all() {
    return [this](const ThreadLog::Chunk&) {
      count();
      return true;
    };
  }

 private:
  Progress& progress_;
  uint64_t all_;
  uint64_t done_ = 0;
};

void feed(const CallIndex& index, RecordSink& sink, const std::function<void(Feeder&)>& give) {
  OverheadRemover remover(sink);
  Feeder feeder(index.has_overhead_marks() ? remover : sink);
  give(feeder);
  feeder.finish();
}

uint32_t chunk_before_tick(const CallIndex& index, const ThreadLog& log, Tick tick) {
  return log.chunk_before(tick,
                          [&](const Moment& moment) { return index.context().reading_at(moment); });
}

void give_period(const CallIndex& index, const ThreadLog& log, Tick from, Tick to, Feeder& feeder,
                 ChunkCounter& counter) {
  const auto moved_to = [&](Moment moment, Tick tick) {
    (index.context().has_time ? moment.time.value : moment.insns) = tick;
    return moment;
  };
  const LogPlace begin = place_at(index, log.chunks().front().first.thread, from);
  Moment last = log.chunks()[begin.chunk].first;
  uint64_t gaps = log.chunks()[begin.chunk].gaps_before;
  const auto has_begin = [&](const LoggedSpan& span) {
    if (span.end <= begin) last = span.last;
    return span.begin < begin && begin < span.end;
  };
  log.scan_chunk(begin.chunk, has_begin, [&](const LogEntry& entry) {
    if (entry.place >= begin) return false;
    last = entry.record.moment;
    gaps = entry.gaps;
    return true;
  });
  for (LogEntry& frame : stack_before(log, begin)) {
    frame.record.guess |= frame.gaps != gaps;
    feeder.give(reopened(frame.record, moved_to(last, from)));
  }
  // Only the last chunk can go beyond the period.
  const uint32_t last_chunk = chunk_before_tick(index, log, to);
  std::optional<LogEntry> next;
  log.scan(begin, counter.wanting_all(), kAnyPart, [&](const LogEntry& entry) {
    if (entry.place.chunk >= last_chunk) [[unlikely]] {
      if (entry.place.chunk > last_chunk || index.tick_of(entry) >= to) {
        next = entry;
        return false;
      }
      last = entry.record.moment;
    }
    feeder.give(entry.record);
    return true;
  });
  if (!next) return;
  // Often only its exit says that a frame is a guess. A gap after the period is no reason here.
  gaps = next->gaps - (next->record.kind == RecordKind::kGap ? 1 : 0);
  const auto may_close = [&](const Depths& part) { return part.least_depth < feeder.depth(); };
  log.scan(next->place, may_close, may_close, [&](const LogEntry& entry) {
    if (entry.record.is_exit() && entry.depth == feeder.depth())
      feeder.cut_short_innermost(moved_to(last, to), entry.record.guess && entry.gaps == gaps);
    return feeder.depth() > 0;
  });
}

void give_all(const CallIndex& index, Tick from, Tick to, Feeder& feeder, Progress& progress) {
  std::vector<const ThreadLog*> logs;
  uint64_t chunks = 0;
  for (const ThreadId thread : index.threads()) {
    const Track& track = index.track(thread);
    if (track.last_tick() < from || track.first_tick() > to) continue;
    const ThreadLog& log = *logs.emplace_back(&track.log());
    chunks += 1 + chunk_before_tick(index, log, to) - chunk_before_tick(index, log, from);
  }
  ChunkCounter counter(progress, chunks);
  for (const ThreadLog* log : logs) give_period(index, *log, from, to, feeder, counter);
}

// Whether the trace is quicker than the logs to give the calls of some chunks. It decodes on all
// cores, but first has to join the whole index and to learn the code anew.
bool is_for_workers(const CallIndex& index,
                    const std::function<bool(const ThreadLog::Chunk&)>& is_wanted) {
  constexpr uint64_t kFewestRanges = 32;
  constexpr uint64_t kBytesJoinedInTimeOfRange = 64 << 10;
  uint64_t ranges = 0;
  for (const ThreadId thread : index.threads()) {
    for (const ThreadLog::Chunk& chunk : index.track(thread).log().chunks())
      ranges += chunk.ranges > 0 && is_wanted(chunk) ? chunk.ranges : 0;
  }
  return ranges > kFewestRanges + (index.logged_bytes() / kBytesJoinedInTimeOfRange);
}

bool begins_within(const ThreadLog::Chunk& chunk, Tick from, Tick to, const CallIndex& index) {
  const Tick first = index.context().reading_at(chunk.first);
  return first >= from && first < to;
}

void ask_trace(const CallIndex& index, const std::optional<TimeWindow>& period,
               const std::optional<CallId>& call, Progress& progress,
               const std::function<void(Trace&)>& ask) {
  RecordSelection selection = index.selection();
  selection.period = period;
  selection.call = call;
  index.use_trace(progress, [&](Trace& trace) {
    trace.select(selection, OverheadChoice::kTakenOut);
    ask(trace);
  });
}

}  // namespace

void reduce_period(const CallIndex& index, Tick from, Tick to, Reducer& reducer,
                   Progress& progress) {
  const bool is_whole = from == 0 && to == kLastTick;
  if ((is_whole || index.context().has_time) && is_for_workers(index, [&](const auto& chunk) {
        return begins_within(chunk, from, to, index);
      })) {
    std::optional<TimeWindow> period;
    if (!is_whole) period = {from - index.origin(), to - index.origin()};
    return ask_trace(index, period, {}, progress, [&](Trace& trace) { trace.reduce(reducer); });
  }
  CallPairer pairer(reducer);
  feed(index, pairer, [&](Feeder& feeder) { give_all(index, from, to, feeder, progress); });
}

// An inlined call goes on in later pieces, until its real frame ends or its site is called anew.
void read_call(const CallIndex& index, const LogEntry& frame, RecordSink& sink,
               Progress& progress) {
  const ThreadLog& log = index.track(frame.record.moment.thread).log();
  const uint32_t inline_depth = index.context().id_of(frame.record).inline_depth;
  const uint32_t real_depth = frame.depth - std::min(inline_depth, frame.depth - 1);
  const LogEntry exit = exit_of(log, frame);
  const auto is_in_call = [&](const ThreadLog::Chunk& chunk) {
    return chunk.first.thread == frame.record.moment.thread &&
           begins_within(chunk, index.tick_of(frame), index.tick_of(exit), index);
  };
  if (counts_as_call(frame.record.via) && is_for_workers(index, is_in_call))
    return ask_trace(index, {}, index.context().id_of(frame.record), progress,
                     [&](Trace& trace) { trace.read(sink); });
  ChunkCounter counter(progress, 1 + exit.place.chunk - frame.place.chunk);
  feed(index, sink, [&](Feeder& feeder) {
    bool is_inside = false;
    log.scan(frame.place, counter.wanting_all(), kAnyPart, [&](const LogEntry& entry) {
      const Record& record = entry.record;
      if (!is_inside && entry.depth == frame.depth && record.kind == RecordKind::kEnter &&
          record.call_site == frame.record.call_site) {
        is_inside = entry.place == frame.place || record.via == ViaKind::kResumed;
        if (!is_inside) return false;
      }
      if (is_inside) feeder.give(record);
      if (!record.is_exit()) return true;
      is_inside = is_inside && entry.depth > frame.depth;
      return entry.depth > real_depth;
    });
  });
}

void reduce_function(const CallIndex& index, FunctionId function, Reducer& reducer,
                     Progress& progress) {
  if (is_for_workers(index, [&](const auto& chunk) { return chunk.enters(function); }))
    return ask_trace(index, {}, {}, progress, [&](Trace& trace) { trace.reduce(reducer); });

  CallPairer pairer(reducer);
  Feeder feeder(pairer);
  // The pieces of an inlined call are matched by their depths, and a mark of overhead holds until
  // the next record. So neither allows any record to be left out.
  if (index.context().is_inlined(function) || index.has_overhead_marks()) {
    give_all(index, 0, kLastTick, feeder, progress);
    return feeder.finish();
  }
  ChunkCounter counter(progress, index.chunks());
  std::vector<uint32_t> depths;
  const auto wants = [&](const ThreadLog::Chunk& chunk) {
    counter.count();
    return chunk.enters(function) ||
           (!depths.empty() && (chunk.has_gap || chunk.least_depth < depths.back()));
  };
  for (const ThreadId thread : index.threads()) {
    const ThreadLog& log = index.track(thread).log();
    const auto may_enter = [&](const LoggedSpan& span) {
      return log.chunks()[span.begin.chunk].enters(function);
    };
    log.scan({}, wants, may_enter, [&](const LogEntry& entry) {
      const Record& record = entry.record;
      if (record.function == function && record.kind == RecordKind::kEnter) {
        depths.push_back(entry.depth);
      } else if (!depths.empty() && entry.depth == depths.back() && record.is_exit()) {
        depths.pop_back();
      } else if (record.kind != RecordKind::kGap) {
        return true;
      }
      feeder.give(record);
      return true;
    });
  }
  feeder.finish();
}

}  // namespace pt2calls::browser
