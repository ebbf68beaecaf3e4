#include "browser/call_index.h"

#include <absl/cleanup/cleanup.h>
#include <malloc.h>

#include <algorithm>
#include <map>
#include <utility>

namespace pt2calls::browser {
namespace {

constexpr size_t kIndexBytesInMemory = size_t{64} << 20;

void watch(Trace& trace, Progress& progress) {
  trace.watch_progress([&progress](const DecodeProgress& decoded) {
    progress.report(decoded.bytes_done, decoded.bytes);
  });
}

}  // namespace

// Gives each record and each span to its thread's track.
class CallIndex::Sorter final : public RecordSink {
 public:
  Sorter(CallIndex& index, Progress& progress) : index_(index), progress_(progress) {}

  void consume(std::span<const Record> records) override {
    if (index_.context().is_log()) progress_.report(std::nullopt);
    while (!records.empty()) {
      const ThreadId thread = records.front().moment.thread;
      const auto end = std::ranges::find_if(
          records, [thread](const Record& record) { return record.moment.thread != thread; });
      track_of(thread).add({records.begin(), end});
      records = {end, records.end()};
    }
  }

  // A span has no outline if it is skipped because the selection drops it.
  bool skip(SkippedSpan& span) override {
    if (span.outline.empty()) return true;
    if (!index_.ranges_) index_.ranges_ = index_.subject_->trace()->make_decoded_ranges();
    outline_.unpack(span.outline);
    track_of(span.end.thread).add(span, outline_);
    return true;
  }

  void finish() override { index_.tracks_ = std::move(tracks_.values()); }
  [[nodiscard]] bool needs_order_between_threads() const override { return false; }
  [[nodiscard]] bool takes_outlines() const override { return true; }

 private:
  Track& track_of(ThreadId thread) {
    std::unique_ptr<Track>& track = tracks_[thread];
    if (!track) track = std::make_unique<Track>(index_.store_);
    return *track;
  }

  CallIndex& index_;
  Progress& progress_;
  PerId<ThreadId, std::unique_ptr<Track>> tracks_;
  SpanOutline outline_;
};

CallIndex::CallIndex(std::unique_ptr<Subject> subject, Progress& progress)
    : subject_(std::move(subject)),
      context_(subject_->context()),
      store_{Spool(kIndexBytesInMemory), context_, subject_->selection().nests_tail_calls,
             [this](RangeId range) { return ranges_->transfers_of(range); }} {
  Trace* const trace = subject_->trace();
  if (trace != nullptr) watch(*trace, progress);
  Sorter sorter(*this, progress);
  warnings_ = subject_->read(sorter);
  selection_ = subject_->selection();
  command_ = subject_->command();
  if (trace != nullptr && context().has_off_cpu_time) mark_absences(trace->recording());

  std::vector<bool> has_run(context().code.functions.size());
  for (uint32_t thread = 0; thread < tracks_.size(); ++thread) {
    std::unique_ptr<Track>& track = tracks_[thread];
    if (!track) continue;
    track->finish();
    if (track->most_depth() == 0 && track->log().gaps() == 0) {
      track.reset();
      continue;
    }
    threads_.push_back(ThreadId{thread});
    chunks_ += track->log().chunks().size();
    has_overhead_marks_ |= track->has_overhead_marks();
    for (const ThreadLog::Chunk& chunk : track->log().chunks()) {
      logged_bytes_ += chunk.ticket.size;
      for (const FunctionId function : chunk.entered) has_run[index_of(function)] = true;
    }
  }
  std::vector<FunctionId> functions;
  for (uint32_t id = 0; id < has_run.size(); ++id) {
    if (has_run[id]) functions.push_back(FunctionId{id});
  }
  functions_ = {std::move(functions), context()};
  if (context().has_time && !threads_.empty()) origin_ = subject_->origin().value;
  std::map<int32_t, ThreadId> first_of_process;
  for (const ThreadId thread : threads_)
    first_of_process.emplace(context().thread(thread).pid, thread);
  std::ranges::stable_sort(threads_, {}, [&](ThreadId thread) {
    return first_of_process[context().thread(thread).pid];
  });
  if (trace != nullptr)
    crashes_ = find_crashes(
        *this, trace->ends(),
        {trace->recording(), trace->symbolizer(), context(), trace->raw().has_value()});
}

std::pair<Tick, Tick> CallIndex::extent() const {
  std::optional<Tick> first;
  Tick last = origin_;
  for (const ThreadId id : threads_) {
    first = std::min(first.value_or(track(id).first_tick()), track(id).first_tick());
    last = std::max(last, track(id).last_tick());
  }
  return {std::clamp(first.value_or(0), origin_, last), last};
}

// Records have only each thread's total. The sideband says when it left a CPU and came back.
void CallIndex::mark_absences(const Recording& recording) {
  std::vector<std::vector<std::pair<PerfTime, PerfTime>>> turns(tracks_.size());
  for (const TraceStream& stream : recording.streams) {
    for (const pt2calls::Slice& turn : recording.timeline.slices_on(stream.cpu)) {
      if (has_track(index_of(turn.thread)))
        turns[index_of(turn.thread)].emplace_back(turn.from, turn.until);
    }
  }
  for (size_t thread = 0; thread < turns.size(); ++thread) {
    if (turns[thread].empty()) continue;
    std::ranges::sort(turns[thread]);
    Track& track = *tracks_[thread];
    turns[thread].emplace_back(PerfTime::max(), PerfTime::max());
    PerfTime left = turns[thread].front().second;
    for (const auto& [from, until] : turns[thread]) {
      const Tick back = std::min(from.value, track.last_tick());
      if (left.value < back) track.add_mark(MarkKind::kOffCpu, {left.value, back});
      left = std::max(left, until);
    }
  }
}

void CallIndex::use_trace(Progress& progress, const std::function<void(Trace&)>& use) const {
  const auto lock = progress.wait_for(trace_mutex_, [] { return std::nullopt; });
  subject_->trace()->refuse_overwritten_files();
  watch(*subject_->trace(), progress);
  // The next answer has other workers, which cannot reuse what is freed in the heaps of these.
  const absl::Cleanup trim = [] { malloc_trim(0); };
  use(*subject_->trace());
}

}  // namespace pt2calls::browser
