#pragma once

#include <map>
#include <memory>

#include "calltree/fold.h"
#include "calltree/untraced_calls.h"
#include "decoder/segment_decoder.h"

namespace pt2calls {

// Where reading a trace begins.
struct ReadingStart {
  PerfTime from;          // Segments that end earlier are skipped.
  bool is_exact = false;  // Earlier transfers are skipped too, as if the recording began at `from`.
};

// Turns a range of the trace into its residue. Each worker has one. It reads, decodes and folds a
// few segments at a time, while those are still in the processor's cache.
class RangeFolder {
 public:
  enum class KeptFor : uint8_t { kNobody, kThisThread, kAnyThread };
  struct Job {
    const TraceRange& range;
    DecodeContext& decoding;
    Residue* residue = nullptr;  // It must be empty. If it is null, the range is only decoded.
    SpanSummarizer* summarizer = nullptr;
    KeptFor transfers = KeptFor::kNobody;
    std::vector<uint32_t>* trail = nullptr;  // If it is not null, the segments' trails are added.
  };

  RangeFolder(const Recording& recording, Symbolizer& symbolizer, ReadingStart start);

  // `kept` ends up with all of the range's transfers, if the job keeps them.
  void fold(const Job& job, TransferList& kept);

 private:
  [[nodiscard]] size_t skip_early_transfers(std::span<Transfer> part) const;
  void fold_parts(const Job& job, SegmentDecoder::Decoded& decoded, size_t begin, size_t dropped);

  const Recording& recording_;
  ReadingStart start_;
  SegmentReader reader_;
  std::map<DecodeContext*, SegmentDecoder> decoders_;
  UntracedCalls untraced_calls_;
  Folder folder_;
  TransferList batch_;
};

}  // namespace pt2calls
