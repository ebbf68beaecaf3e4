#include "decoder/stream_cursor.h"

#include <algorithm>
#include <utility>

#include "decoder/packet_scanner.h"

namespace pt2calls {

StreamCursor::StreamCursor(const Recording& recording, const TraceStream& stream,
                           size_t segments_ahead, PerfTime from)
    : stream_(stream),
      config_(recording.config),

      reader_(recording.file.descriptor(), stream,
              recording.config.is_snapshot ? GapKind::kSnapshot : GapKind::kTruncated),
      segments_ahead_(segments_ahead) {
  if (from == PerfTime{}) return;
  seeks_ = from;
  reader_.skip_chunks([&](Tsc copied) { return perf_time_of(copied, config_) < from; });
}

void StreamCursor::read_ahead(WorkerPool& pool, Losses& losses) {
  while (queued_.size() < segments_ahead_) {
    // The finished job's buffers are the right size already.
    auto job = current_ ? std::move(current_) : std::make_unique<SegmentJob>();
    job->stream = &stream_;
    bool has_more = reader_.next(job->segment);
    if (const std::optional<PerfTime> from = std::exchange(seeks_, std::nullopt)) {
      while (has_more && end_time_of(job->segment, config_) < *from)
        has_more = reader_.next(job->segment);
      job->segment.unusable_bytes = 0;
    }
    losses.before_sync += job->segment.unusable_bytes;
    if (!has_more) return;
    pool.submit(*queued_.emplace_back(std::move(job)));
  }
}

bool StreamCursor::advance(WorkerPool& pool, Losses& losses) {
  while (!current_ || part_ == current_->result.parts.size()) {
    read_ahead(pool, losses);
    if (queued_.empty()) return false;
    pool.wait_for(*queued_.front());
    current_ = std::move(queued_.front());
    queued_.pop_front();
    losses.add(current_->result.losses);
    part_ = next_ = 0;
  }
  return true;
}

std::span<Transfer> StreamCursor::take_until(PerfTime limit) {
  const auto rest = std::span(current_->result.transfers).subspan(next_, part().end - next_);
  size_t count = rest.back().time <= limit ? rest.size() : 1;
  while (count < rest.size() && rest[count].time <= limit) ++count;
  next_ += count;
  insns_taken_ = rest[count - 1].insns;
  if (count == rest.size()) {
    ++part_;
    insns_taken_ = 0;
  }
  return rest.first(count);
}

}  // namespace pt2calls
