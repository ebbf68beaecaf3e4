#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/spare_pool.h"
#include "calltree/range_source.h"
#include "index/range_folder.h"
#include "index/residue_store.h"

namespace pt2calls {

// In bytes of trace. Long ranges cost less to hand out.
inline constexpr uint64_t kLongestRange = 64 << 10;

// A recording cut into ranges.
struct RangeLayout {
  RangeLayout(const Recording& recording, PerfTime from, uint64_t longest_range);

  std::vector<StreamRanges> streams;
  std::vector<TraceRange> ranges;  // By RangeId.
};

struct WalkOptions {
  unsigned jobs = 1;
  uint64_t longest_range = kLongestRange;
  ReadingStart start;
  // The residues of an index, which save decoding. The two options above must have their defaults.
  const ResidueStore* indexed = nullptr;
  // Makes one worker's summarizer, and may be empty. Each span goes to exactly one summarizer.
  std::function<std::unique_ptr<SpanSummarizer>(unsigned workers)> make_summarizer;
  // Gets each summarized residue as an index holds it. It may be empty, and workers call it.
  std::function<void(RangeId, std::string packed)> add_to_index;
  std::function<void(const DecodeProgress&)> on_progress;
};

// Which ranges a walk over the trace wants with all their transfers, so as to replay their spans.
struct ReplayChoice {
  DecodeContext* decoding = nullptr;                   // Null means none.
  std::function<bool(RangeId, const Residue&)> wants;  // Empty means all. Workers call it.
  // If this is set, the other ranges keep their transfers too, if they had to be decoded.
  bool keeps_transfers = false;
};

struct DecodedRange {
  std::span<const Transfer> transfers;
  std::span<const uint32_t> trail;  // Empty unless the decoder keeps trails.
};

// Makes folded ranges: from a stored residue, if that is enough, and otherwise by decoding. Several
// threads may use it at once, as long as they work on different ranges.
class RangeStore {
 public:
  // The state that each worker keeps from one task to the next.
  struct Tools {
    RangeFolder folder;
    std::unique_ptr<SpanSummarizer> summarizer;
    TransferList transfers;
    std::vector<uint32_t> trail;
  };
  struct Made {
    std::shared_ptr<FoldedRange> range;
    size_t working_bytes = 0;
  };

  RangeStore(DecodeContext& decoding, const WalkOptions& options);

  [[nodiscard]] std::span<const StreamRanges> streams() const { return layout_.streams; }
  [[nodiscard]] size_t size() const { return layout_.ranges.size(); }
  [[nodiscard]] uint64_t trace_bytes_in(RangeId id) const { return range(id).size; }

  Made make(RangeId id, const ReplayChoice& replay, bool stores_residue, Tools& tools);
  // The result lasts until the tools are used again.
  DecodedRange decode(RangeId id, Tools& tools);
  // Stores the residue of a range that will be made again, so that its spans are not summarized
  // twice.
  void store(RangeId id, const Residue& residue);

 private:
  [[nodiscard]] const TraceRange& range(RangeId id) const { return layout_.ranges[index_of(id)]; }
  [[nodiscard]] const ResidueStore& store_with(RangeId id) const;
  void end_summary(RangeId id, Residue& residue, SpanSummarizer& summarizer) const;
  void recycle(FoldedRange* range);

  DecodeContext& decoding_;
  const WalkOptions& options_;
  RangeLayout layout_;
  ResidueStore residues_;
  SparePool<TransferList> spare_transfers_{size_t{40} << 20};
  SparePool<Residue> spare_residues_{size_t{16} << 20};
};

}  // namespace pt2calls
