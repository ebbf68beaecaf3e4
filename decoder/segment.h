#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "model/transfer.h"
#include "sideband/trace_stream.h"

namespace pt2calls {

// The trace from one PSB packet to the next. It can be decoded without any other.
struct Segment {
  // The segment, then the start of the next one, whose header tells where and when this one ends.
  std::vector<uint8_t> bytes;
  size_t size = 0;
  uint64_t position = 0;  // In its buffer, as the kernel counts.
  Tsc reference;
  std::optional<GapKind> loss_after;
  uint64_t unusable_bytes = 0;  // Around it, for want of a PSB before them.
};

// Cuts a stream into segments, holding little more than one at a time.
class SegmentReader {
 public:
  // Processors put PSBs at most 64 KiB apart. What lies beyond this limit counts as damage.
  static constexpr size_t kLargestSegment = size_t{1} << 20;

  SegmentReader(const Descriptor& file, const TraceStream& stream, GapKind cause_of_losses)
      : file_(file), stream_(stream), cause_of_losses_(cause_of_losses) {}

  // Before the first segment: passes over what was recorded well before `is_too_early` stops
  // holding.
  void skip_chunks(const std::function<bool(Tsc)>& is_too_early);
  [[nodiscard]] uint64_t bytes_read() const { return bytes_read_; }

  // False at the end of the stream. Even then, `unusable_bytes` is set.
  bool next(Segment& segment);

 private:
  bool read_more();
  std::optional<size_t> find_psb(size_t from, size_t limit);
  uint64_t skip_to_psb();
  [[nodiscard]] size_t held() const { return buffer_.size() - start_; }

  const Descriptor& file_;
  const TraceStream& stream_;
  GapKind cause_of_losses_;
  size_t chunk_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t read_of_chunk_ = 0;
  bool at_loss_ = false;  // The buffer ends where trace is missing.
  Tsc reference_;
  uint64_t position_read_to_ = 0;
  std::vector<uint8_t> buffer_;
  size_t start_ = 0;
};

}  // namespace pt2calls
