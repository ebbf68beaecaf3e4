#include "decoder/decoder.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "decoder/stream_cursor.h"

namespace pt2calls {
namespace {

// Bounds the memory that decoded segments take while they wait, beyond one for each stream.
constexpr size_t kMostSegmentsAhead = 128;
constexpr uint64_t kTransfersBetweenReports = 200'000;

// Joins the streams, and the events in the lives of threads, by time.
class Merger {
 public:
  Merger(const Recording& recording, Symbolizer& symbolizer, const DecodeOptions& options,
         TransferSink& sink)
      : options_(options),
        total_bytes_(recording.trace_size()),
        sink_(sink),
        config_(recording.config),
        has_timed_lives_(recording.config.clock && recording.sideband_has_time),
        threads_(recording.timeline.threads().size()),
        pool_(recording, symbolizer, options) {
    if (has_timed_lives_) life_events_ = recording.timeline.life_events();
    const size_t fair_share = std::max<size_t>(kMostSegmentsAhead / recording.streams.size(), 1);
    const size_t ahead = options.jobs == 1 ? 1 : std::min(size_t{4} * options.jobs, fair_share);
    for (const TraceStream& stream : recording.streams)
      cursors_.emplace_back(recording, stream, ahead, options.from);
  }

  Losses run() {
    for (size_t i = 0; i < cursors_.size(); ++i) {
      if (cursors_[i].advance(pool_, losses_)) heads_.emplace(cursors_[i].time(), i);
    }
    while (!heads_.empty() && now_ <= options_.until) {
      const auto [time, index] = heads_.top();
      heads_.pop();
      send_life_events_before(time);
      StreamCursor& cursor = cursors_[index];
      const ThreadId thread = cursor.part().thread;
      send_stretch(cursor);
      if (cursor.advance(pool_, losses_)) {
        heads_.emplace(cursor.time(), index);
      } else if (!has_timed_lives_ && cursor.stream().cpu == kNoCpu) {
        send_event(thread, TransferKind::kThreadExit, now_);
      }
    }
    if (heads_.empty()) send_life_events_before(PerfTime::max());
    report_progress(true);
    return losses_;
  }

 private:
  struct ThreadState {
    Stretch last;  // With the thread's running totals, and no transfers.
    std::optional<uint32_t> execs;
    std::optional<Transfer> last_skipped;
  };
  using Head = std::pair<PerfTime, size_t>;

  void send_stretch(StreamCursor& cursor) {
    const DecodedSegment::Part part = cursor.part();
    ThreadState& thread = threads_[index_of(part.thread)];
    thread.last.cpu = cursor.stream().cpu;
    thread.last.off_cpu_ns = std::max(thread.last.off_cpu_ns, part.off_cpu_ns);
    if (part.execs && part.execs != thread.execs) {
      const PerfTime time = config_.clock ? cursor.time() : PerfTime{};
      if (thread.execs) send_event(part.thread, TransferKind::kExec, time);
      if (config_.has_address_filter)
        send_event(part.thread, TransferKind::kGap, time, GapKind::kFiltered);
      thread.execs = part.execs;
    }

    PerfTime limit = heads_.empty() ? PerfTime::max() : heads_.top().first;
    if (!life_events_.empty()) limit = std::min(limit, life_events_.front().time);
    const bool is_skipped = options_.starts_exactly && cursor.time() < options_.from;
    limit = std::min(limit, is_skipped ? options_.from - 1 : options_.until);
    const uint64_t base = thread.last.insns_base - cursor.insns_taken();
    const std::span<Transfer> transfers = cursor.take_until(limit);
    // With no clock, times only put the streams in order.
    if (!config_.clock) {
      for (Transfer& transfer : transfers) transfer.time = {};
    }
    // A TSC packet can be slightly earlier than the estimate before it.
    for (auto late = transfers.begin(); late != transfers.end() && late->time < now_; ++late) {
      late->time = now_;
    }
    now_ = transfers.back().time;
    thread.last.insns_base = base + transfers.back().insns;
    const Stretch stretch{part.thread, thread.last.cpu, base, thread.last.off_cpu_ns, transfers};
    if (is_skipped) {
      thread.last_skipped = transfers.back();
      return;
    }
    if (const auto skipped = std::exchange(thread.last_skipped, std::nullopt))
      start_midway(stretch, *skipped);
    sink_.consume(stretch);
    transfers_since_report_ += transfers.size();
    if (transfers_since_report_ > kTransfersBetweenReports) report_progress(false);
  }

  // A thread that was running when the skipping ended starts where its last transfer took it.
  void start_midway(Stretch stretch, const Transfer& skipped) {
    const Transfer& next = stretch.transfers.front();
    if (next.kind == TransferKind::kStart || skipped.to == kNoSite) return;
    const Transfer start{.time = next.time,
                         .insns = next.insns,
                         .to = skipped.to,
                         .function = skipped.function,
                         .kind = TransferKind::kStart};
    stretch.transfers = {&start, 1};
    sink_.consume(stretch);
  }

  void report_progress(bool is_done) {
    transfers_since_report_ = 0;
    if (!options_.on_progress) return;
    uint64_t done = 0;
    for (const StreamCursor& cursor : cursors_) done += cursor.bytes_read();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began_;
    options_.on_progress(
        {is_done ? total_bytes_ : std::min(done, total_bytes_ - 1), total_bytes_, elapsed.count()});
  }

  void send_life_events_before(PerfTime time) {
    for (; !life_events_.empty() && life_events_.front().time < time;
         life_events_ = life_events_.subspan(1)) {
      const LifeEvent& event = life_events_.front();
      send_event(event.thread, event.kind, event.time);
    }
  }

  void send_event(ThreadId thread, TransferKind kind, PerfTime time,
                  GapKind cause = GapKind::kTruncated) {
    now_ = std::max(now_, time);
    const Transfer event{.time = now_, .kind = kind, .cause = cause};
    Stretch stretch = threads_[index_of(thread)].last;
    stretch.thread = thread;
    stretch.transfers = {&event, 1};
    sink_.consume(stretch);
  }

  const DecodeOptions& options_;
  uint64_t total_bytes_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  uint64_t transfers_since_report_ = 0;
  TransferSink& sink_;
  const TraceConfig& config_;
  bool has_timed_lives_;
  std::span<const LifeEvent> life_events_;
  std::vector<ThreadState> threads_;
  std::deque<StreamCursor> cursors_;
  WorkerPool pool_;  // After the cursors, whose jobs must outlive it.
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
  PerfTime now_;
  Losses losses_;
};

}  // namespace

Losses decode(const Recording& recording, Symbolizer& symbolizer, const DecodeOptions& options,
              TransferSink& sink) {
  return Merger(recording, symbolizer, options, sink).run();
}

}  // namespace pt2calls
