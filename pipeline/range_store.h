#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/spare_pool.h"
#include "base/spool.h"
#include "calltree/range_source.h"
#include "pipeline/range_folder.h"

namespace pt2calls {

// Which ranges a walk over the trace wants with all their transfers, so as to replay their spans.
struct ReplayChoice {
  DecodeContext* decoding = nullptr;                   // Null means none.
  std::function<bool(RangeId, const Residue&)> wants;  // Empty means all. Workers call it.
};

// Makes folded ranges: from the residue that it has stored, if that is enough, and otherwise by
// decoding. Several threads may use it at once, as long as they work on different ranges.
class RangeStore {
 public:
  // The state that each worker keeps from one task to the next.
  struct Tools {
    RangeFolder folder;
    std::unique_ptr<SpanSummarizer> summarizer;
  };
  struct Made {
    std::shared_ptr<FoldedRange> range;
    size_t working_bytes = 0;
  };

  RangeStore(DecodeContext& decoding, PerfTime from, uint64_t longest_range);

  [[nodiscard]] std::span<const StreamRanges> streams() const { return streams_; }
  [[nodiscard]] size_t size() const { return ranges_.size(); }
  [[nodiscard]] uint64_t trace_bytes_in(RangeId id) const { return ranges_[index_of(id)].size; }

  Made make(RangeId id, const ReplayChoice& replay, bool stores_residue, Tools& tools);
  // Stores the residue of a range that will be made again, so that its spans are not summarized
  // twice.
  void store(RangeId id, const Residue& residue);

 private:
  void recycle(FoldedRange* range);

  DecodeContext& decoding_;
  std::vector<StreamRanges> streams_;
  std::vector<TraceRange> ranges_;
  std::vector<std::optional<Spool::Ticket>> residues_;
  Spool spool_;
  SparePool<TransferList> spare_transfers_{size_t{40} << 20};
  SparePool<Residue> spare_residues_{size_t{16} << 20};
};

}  // namespace pt2calls
