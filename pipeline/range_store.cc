#include "pipeline/range_store.h"

#include <algorithm>
#include <utility>

namespace pt2calls {
namespace {

constexpr size_t kResidueBytesInMemory = size_t{32} << 20;
constexpr size_t kMostSpareBytes = size_t{40} << 20;

// Long ranges cost less to hand out. But a replay holds one of each stream, so streams that share a
// recording with many others get short ones. The number of jobs plays no part.
uint64_t range_size_for(const TraceStream& stream, uint64_t trace_size) {
  constexpr uint64_t kShortest = 16 << 10;
  constexpr uint64_t kLongest = 64 << 10;
  constexpr uint64_t kOfAllStreams = 512 << 10;
  return std::clamp(stream.size() * kOfAllStreams / std::max<uint64_t>(trace_size, 1), kShortest,
                    kLongest);
}

}  // namespace

RangeStore::RangeStore(DecodeContext& decoding, PerfTime from)
    : decoding_(decoding), spool_(kResidueBytesInMemory) {
  const Recording& recording = decoding.recording;
  const uint64_t trace_size = recording.trace_size();
  for (const TraceStream& stream : recording.streams) {
    const auto first = static_cast<RangeId>(ranges_.size());
    const std::vector<TraceRange> ranges =
        cut_into_ranges(stream, range_size_for(stream, trace_size),
                        [&](Tsc copied) { return perf_time_of(copied, recording.config) < from; });
    ranges_.insert(ranges_.end(), ranges.begin(), ranges.end());
    streams_.push_back({stream.cpu, first, static_cast<RangeId>(ranges_.size())});
  }
  residues_.resize(ranges_.size());
}

RangeStore::Made RangeStore::make(RangeId id, const ReplayChoice& replay, bool stores_residue,
                                  Tools& tools) {
  const std::shared_ptr<FoldedRange> range(new FoldedRange, [this](FoldedRange* done) {
    give_back(std::move(done->transfers));
    delete done;
  });
  const auto is_wanted = [&] {
    return replay.decoding != nullptr && (!replay.wants || replay.wants(id, range->residue));
  };
  const std::optional<Spool::Ticket> stored = residues_[index_of(id)];
  if (stored) {
    range->residue = Residue::unpacked(spool_.get(*stored));
    if (!is_wanted()) return {range, range->residue.bytes()};
  }

  const bool may_replay = replay.decoding != nullptr;
  TransferList transfers = take_buffer();
  Residue residue = tools.folder.fold({.id = id,
                                       .range = ranges_[index_of(id)],
                                       .decoding = may_replay ? *replay.decoding : decoding_,
                                       .summarizer = stored ? nullptr : tools.summarizer.get(),
                                       .keeps_transfers = may_replay},
                                      transfers);
  // A worker reports a first enter only once.
  if (stored) residue.first_enters = std::move(range->residue.first_enters);
  range->residue = std::move(residue);
  if (stores_residue) store(id, range->residue);
  range->is_replayed = stored || is_wanted();
  const size_t working_bytes = range->residue.bytes() + transfers.bytes();
  if (range->is_replayed) {
    range->transfers = std::move(transfers);
  } else {
    give_back(std::move(transfers));
  }
  return {range, working_bytes};
}

void RangeStore::store(RangeId id, const Residue& residue) {
  std::optional<Spool::Ticket>& stored = residues_[index_of(id)];
  if (!stored) stored = spool_.put(residue.packed());
}

TransferList RangeStore::take_buffer() {
  const std::scoped_lock lock(buffers_mutex_);
  if (buffers_.empty()) return {};
  TransferList buffer = std::move(buffers_.back());
  buffers_.pop_back();
  spare_bytes_ -= buffer.bytes();
  return buffer;
}

void RangeStore::give_back(TransferList buffer) {
  if (buffer.capacity() == 0) return;
  const std::scoped_lock lock(buffers_mutex_);
  if (spare_bytes_ + buffer.bytes() > kMostSpareBytes) return;
  spare_bytes_ += buffer.bytes();
  buffers_.push_back(std::move(buffer));
}

}  // namespace pt2calls
