#include "index/range_store.h"

#include <algorithm>
#include <utility>

namespace pt2calls {
namespace {

using KeptFor = RangeFolder::KeptFor;

// A replay holds one range of each stream, so streams that share a recording with many others get
// short ones. The number of jobs plays no part.
uint64_t range_size_for(const TraceStream& stream, uint64_t trace_size, uint64_t longest) {
  constexpr uint64_t kShort = 16 << 10;
  constexpr uint64_t kOfAllStreams = 512 << 10;
  const uint64_t share = stream.size() * kOfAllStreams / std::max<uint64_t>(trace_size, 1);
  return std::min(std::max(share, kShort), longest);
}

}  // namespace

RangeLayout::RangeLayout(const Recording& recording, PerfTime from, uint64_t longest_range) {
  const uint64_t trace_size = recording.trace_size();
  for (const TraceStream& stream : recording.streams) {
    const auto first = static_cast<RangeId>(ranges.size());
    const std::vector<TraceRange> own =
        cut_into_ranges(stream, range_size_for(stream, trace_size, longest_range),
                        [&](Tsc copied) { return perf_time_of(copied, recording.config) < from; });
    ranges.insert(ranges.end(), own.begin(), own.end());
    streams.push_back({stream.cpu, first, static_cast<RangeId>(ranges.size())});
  }
}

RangeStore::RangeStore(DecodeContext& decoding, const WalkOptions& options)
    : decoding_(decoding),
      options_(options),
      layout_(decoding.recording, options.start.from, options.longest_range),
      residues_(size()) {}

const ResidueStore& RangeStore::store_with(RangeId id) const {
  return options_.indexed != nullptr && options_.indexed->has(id) ? *options_.indexed : residues_;
}

RangeStore::Made RangeStore::make(RangeId id, const ReplayChoice& replay, bool stores_residue,
                                  Tools& tools) {
  const std::shared_ptr<FoldedRange> made(new FoldedRange{spare_residues_.take()},
                                          [this](FoldedRange* done) { recycle(done); });
  Residue& residue = made->residue;
  const bool may_replay = replay.decoding != nullptr;
  const auto is_wanted = [&] { return may_replay && (!replay.wants || replay.wants(id, residue)); };
  const std::optional<std::string> stored = store_with(id).get(id);
  if (stored) {
    residue.unpack(*stored);
    if (!is_wanted()) return {made, residue.bytes()};
  }

  std::vector<FirstEnter> first_enters = std::move(residue.first_enters);
  residue.clear();
  TransferList transfers = may_replay ? spare_transfers_.take() : TransferList{};
  const KeptFor reader = options_.jobs > 1 ? KeptFor::kAnyThread : KeptFor::kThisThread;
  SpanSummarizer* const summarizer = stored ? nullptr : tools.summarizer.get();
  tools.folder.fold({.range = range(id),
                     .decoding = may_replay ? *replay.decoding : decoding_,
                     .residue = &residue,
                     .summarizer = summarizer,
                     .transfers = may_replay ? reader : KeptFor::kNobody},
                    transfers);
  if (summarizer != nullptr) end_summary(id, residue, *summarizer);
  // A worker reports a first enter only once, so folding again would lose them.
  if (stored) residue.first_enters = std::move(first_enters);
  if (stores_residue) store(id, residue);
  made->is_replayed = stored || is_wanted();
  const size_t working_bytes = residue.bytes() + transfers.bytes();
  if (made->is_replayed || replay.keeps_transfers) {
    made->transfers = std::move(transfers);
  } else if (may_replay) {
    spare_transfers_.give(std::move(transfers));
  }
  return {made, working_bytes};
}

// The notes and the first enters serve only the walk that builds the index.
void RangeStore::end_summary(RangeId id, Residue& residue, SpanSummarizer& summarizer) const {
  std::optional<RangeSummary> summary = summarizer.end_range();
  if (!summary || !options_.add_to_index) return;
  Residue indexed;
  indexed.transfers = std::move(residue.transfers);
  indexed.parts = residue.parts;
  indexed.spans = residue.spans;
  indexed.losses = residue.losses;
  indexed.summary = std::move(*summary);
  indexed.has_summary = true;
  options_.add_to_index(id, indexed.packed());
  residue.transfers = std::move(indexed.transfers);
}

DecodedRange RangeStore::decode(RangeId id, Tools& tools) {
  tools.trail.clear();
  tools.folder.fold({.range = range(id),
                     .decoding = decoding_,
                     .transfers = KeptFor::kThisThread,
                     .trail = &tools.trail},
                    tools.transfers);
  // The caller has the bounds of its spans from an earlier decode, and they must still fit.
  decoding_.recording.file.refuse_if_overwritten();
  return {tools.transfers.from(0), tools.trail};
}

void RangeStore::store(RangeId id, const Residue& residue) {
  if (!store_with(id).has(id)) residues_.put(id, residue.packed());
}

void RangeStore::recycle(FoldedRange* range) {
  const std::unique_ptr<FoldedRange> owned(range);
  range->residue.clear();
  spare_residues_.give(std::move(range->residue));
  if (range->transfers.capacity() > 0) spare_transfers_.give(std::move(range->transfers));
}

}  // namespace pt2calls
