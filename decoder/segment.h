#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "model/transfer.h"
#include "sideband/trace_stream.h"

namespace pt2calls {

// The trace from one PSB packet to the next. It can be decoded without any other.
struct Segment {
  // The segment, then the start of the next one, whose header tells where and when this one ends.
  Bytes bytes;
  size_t size = 0;
  uint64_t position = 0;  // In its buffer, as the kernel counts.
  Tsc reference;
  std::optional<GapKind> loss_after;
  std::vector<uint32_t> snapshot_ends;  // The offsets at which tracing was off for a while.
};

// Some bytes of a stream. The segments that begin in it belong to it, wherever they end.
struct TraceRange {
  const TraceStream* stream = nullptr;
  size_t chunk = 0;
  uint64_t offset = 0;  // In that chunk.
  uint64_t size = 0;

  [[nodiscard]] bool starts_stream() const { return chunk == 0 && offset == 0; }
};

// Cuts a stream into ranges of `size` bytes without reading it. It leaves out the first chunks for
// which `is_too_early` is true, except for a margin.
std::vector<TraceRange> cut_into_ranges(const TraceStream& stream, uint64_t size,
                                        const std::function<bool(Tsc)>& is_too_early);

// Reads the segments of one range after another.
class SegmentReader {
 public:
  // Processors put PSBs at most 64 KiB apart. What lies beyond this limit counts as damage.
  static constexpr size_t kLargestSegment = size_t{1} << 20;

  SegmentReader(const Descriptor& file, GapKind cause_of_losses)
      : file_(file), cause_of_losses_(cause_of_losses) {}

  void open(const TraceRange& range);
  // A segment's bytes last until the next call.
  std::optional<Segment> next();
  // How many bytes of this range have been skipped so far because no PSB comes before them.
  [[nodiscard]] uint64_t unusable_bytes() const { return unusable_bytes_; }

 private:
  bool read_more();
  std::optional<size_t> find_psb(size_t from, size_t limit);
  uint64_t skip_to_psb(uint64_t limit);
  [[nodiscard]] size_t held() const { return buffer_.size() - start_; }
  [[nodiscard]] uint64_t bytes_passed() const { return bytes_read_ - held(); }
  [[nodiscard]] Bytes held_bytes() const { return Bytes(buffer_).subspan(start_); }
  [[nodiscard]] bool is_at_end() const { return chunk_ == range_.stream->chunks.size(); }

  const Descriptor& file_;
  GapKind cause_of_losses_;
  TraceRange range_;
  size_t chunk_ = 0;
  uint64_t read_of_chunk_ = 0;
  uint64_t bytes_read_ = 0;  // Since the start of the range.
  uint64_t unusable_bytes_ = 0;
  bool at_loss_ = false;  // The buffer ends where trace is missing.
  Tsc reference_;
  uint64_t position_read_to_ = 0;
  std::vector<uint8_t> buffer_;
  size_t start_ = 0;
  std::deque<uint64_t> snapshot_ends_;  // Counted as `bytes_read_` is.
  std::vector<uint8_t> spliced_;  // A segment before a loss, and the start of the one after it.
};

}  // namespace pt2calls
