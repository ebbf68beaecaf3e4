#include "pipeline/range_store.h"

#include <algorithm>
#include <utility>

namespace pt2calls {
namespace {

constexpr size_t kResidueBytesInMemory = size_t{32} << 20;

// A replay holds one range of each stream, so streams that share a recording with many others get
// short ones. The number of jobs plays no part.
uint64_t range_size_for(const TraceStream& stream, uint64_t trace_size, uint64_t longest) {
  constexpr uint64_t kShort = 16 << 10;
  constexpr uint64_t kOfAllStreams = 512 << 10;
  const uint64_t share = stream.size() * kOfAllStreams / std::max<uint64_t>(trace_size, 1);
  return std::min(std::max(share, kShort), longest);
}

}  // namespace

RangeStore::RangeStore(DecodeContext& decoding, PerfTime from, uint64_t longest_range)
    : decoding_(decoding), spool_(kResidueBytesInMemory) {
  const Recording& recording = decoding.recording;
  const uint64_t trace_size = recording.trace_size();
  for (const TraceStream& stream : recording.streams) {
    const auto first = static_cast<RangeId>(ranges_.size());
    const std::vector<TraceRange> ranges =
        cut_into_ranges(stream, range_size_for(stream, trace_size, longest_range),
                        [&](Tsc copied) { return perf_time_of(copied, recording.config) < from; });
    ranges_.insert(ranges_.end(), ranges.begin(), ranges.end());
    streams_.push_back({stream.cpu, first, static_cast<RangeId>(ranges_.size())});
  }
  residues_.resize(ranges_.size());
}

RangeStore::Made RangeStore::make(RangeId id, const ReplayChoice& replay, bool stores_residue,
                                  Tools& tools) {
  const std::shared_ptr<FoldedRange> range(new FoldedRange{spare_residues_.take()},
                                           [this](FoldedRange* done) { recycle(done); });
  const auto is_wanted = [&] {
    return replay.decoding != nullptr && (!replay.wants || replay.wants(id, range->residue));
  };
  const std::optional<Spool::Ticket> stored = residues_[index_of(id)];
  if (stored) {
    range->residue.unpack(spool_.get(*stored));
    if (!is_wanted()) return {range, range->residue.bytes()};
  }

  const bool may_replay = replay.decoding != nullptr;
  std::vector<FirstEnter> first_enters = std::move(range->residue.first_enters);
  range->residue.clear();
  TransferList transfers = spare_transfers_.take();
  tools.folder.fold({.id = id,
                     .range = ranges_[index_of(id)],
                     .decoding = may_replay ? *replay.decoding : decoding_,
                     .summarizer = stored ? nullptr : tools.summarizer.get(),
                     .keeps_transfers = may_replay},
                    transfers, range->residue);
  // A worker reports a first enter only once, so folding again would lose them.
  if (stored) range->residue.first_enters = std::move(first_enters);
  if (stores_residue) store(id, range->residue);
  range->is_replayed = stored || is_wanted();
  const size_t working_bytes = range->residue.bytes() + transfers.bytes();
  if (range->is_replayed) {
    range->transfers = std::move(transfers);
  } else {
    spare_transfers_.give(std::move(transfers));
  }
  return {range, working_bytes};
}

void RangeStore::store(RangeId id, const Residue& residue) {
  std::optional<Spool::Ticket>& stored = residues_[index_of(id)];
  if (!stored) stored = spool_.put(residue.packed());
}

void RangeStore::recycle(FoldedRange* range) {
  const std::unique_ptr<FoldedRange> owned(range);
  range->residue.clear();
  spare_residues_.give(std::move(range->residue));
  if (range->transfers.capacity() > 0) spare_transfers_.give(std::move(range->transfers));
}

}  // namespace pt2calls
