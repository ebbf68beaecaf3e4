#pragma once

#include <deque>
#include <memory>

#include "decoder/worker_pool.h"

namespace pt2calls {

// Reads one stream's transfers in order, while the pool decodes a few segments ahead.
class StreamCursor {
 public:
  StreamCursor(const Recording& recording, const TraceStream& stream, size_t segments_ahead,
               PerfTime from);

  // Makes the next transfer ready, adding what was lost on the way. False at the end.
  bool advance(WorkerPool& pool, Losses& losses);

  [[nodiscard]] uint64_t bytes_read() const { return reader_.bytes_read(); }
  [[nodiscard]] const TraceStream& stream() const { return stream_; }
  [[nodiscard]] const DecodedSegment::Part& part() const { return current_->result.parts[part_]; }
  [[nodiscard]] PerfTime time() const { return current_->result.transfers[next_].time; }
  // How many of the part's instructions the transfers taken so far cover.
  [[nodiscard]] uint64_t insns_taken() const { return insns_taken_; }

  // Takes the next transfer, and those after it in its part up to the time `limit`.
  std::span<Transfer> take_until(PerfTime limit);

 private:
  void read_ahead(WorkerPool& pool, Losses& losses);

  const TraceStream& stream_;
  const TraceConfig& config_;
  std::optional<PerfTime> seeks_;
  SegmentReader reader_;
  size_t segments_ahead_;
  std::deque<std::unique_ptr<SegmentJob>> queued_;
  std::unique_ptr<SegmentJob> current_;
  size_t part_ = 0;
  size_t next_ = 0;
  uint64_t insns_taken_ = 0;
};

}  // namespace pt2calls
