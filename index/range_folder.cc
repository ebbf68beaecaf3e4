#include "index/range_folder.h"

#include <algorithm>
#include <utility>

#include "calltree/kernel_visits.h"
#include "decoder/packet_scanner.h"

namespace pt2calls {

namespace {

// Details do not count towards the size of a batch, because a range has to leave the same residue
// with and without them.
size_t count_without_details(std::span<const Transfer> transfers, const RangeFolder::Job& job) {
  const DecodeOptions& options = job.decoding.options;
  const Marks& marks = options.marks;
  if (!marks.reports_instructions_of && !marks.reports_scopes && options.checkpoints.empty())
    return transfers.size();
  return transfers.size() - std::ranges::count_if(transfers, &Transfer::is_detail);
}

// Only switch records with times show that a thread ran on another CPU between two of its runs on
// this one.
bool may_hide_migrations(const Recording& recording, const TraceStream& stream) {
  return recording.config.clock && stream.cpu != kNoCpu && recording.streams.size() > 1 &&
         !(recording.has_switches && recording.sideband_has_time);
}

}  // namespace

RangeFolder::RangeFolder(const Recording& recording, Symbolizer& symbolizer, ReadingStart start)
    : recording_(recording),
      start_(start),
      reader_(recording.file.descriptor(),
              recording.config.is_snapshot ? GapKind::kSnapshot : GapKind::kTruncated),
      untraced_calls_(symbolizer.tables(), symbolizer),
      folder_(symbolizer.tables(), symbolizer) {}

// Returns how many transfers to leave out. A thread that is running when the skipping ends starts
// where the last skipped transfer took it.
size_t RangeFolder::skip_early_transfers(std::span<Transfer> part) const {
  if (!start_.is_exact) return 0;
  const auto next = std::ranges::lower_bound(part, start_.from, {}, &Transfer::time);
  const size_t count = next - part.begin();
  if (count == 0 || next == part.end() || next->kind == TransferKind::kStart) return count;
  Transfer& skipped = part[count - 1];
  if (skipped.to == kNoSite) return count;
  if (next->kind == TransferKind::kLeftFilter) return count + 1;
  skipped = {.time = next->time,
             .insns = next->insns,
             .to = skipped.to,
             .function = skipped.function,
             .kind = TransferKind::kStart};
  return count - 1;
}

// Folds the parts that have been decoded, of which the first begins at the transfer `begin`.
void RangeFolder::fold_parts(const Job& job, SegmentDecoder::Decoded& decoded, size_t begin,
                             size_t dropped) {
  const TraceStream& stream = *job.range.stream;
  if (!may_hide_migrations(recording_, stream))
    merge_parts_across_kernel_visits(decoded.parts, decoded.transfers.from(0), begin,
                                     job.decoding.symbolizer.tables(),
                                     recording_.timeline.life_events());
  for (Part part : decoded.parts) {
    // With nothing at all to order them by, the streams come one after another.
    if (!recording_.config.clock && stream.stops.empty())
      part.untimed_order = &stream - recording_.streams.data();
    begin += skip_early_transfers(decoded.transfers.from(begin).first(part.end - begin));
    if (!recording_.config.filter.empty())
      untraced_calls_.spell_out(decoded.transfers.from(begin).first(part.end - begin));
    if (job.residue != nullptr)
      folder_.fold(part, decoded.transfers.from(begin).first(part.end - begin),
                   static_cast<uint32_t>(dropped + begin), {*job.residue, job.summarizer});
    begin = part.end;
  }
  decoded.parts.clear();
}

void RangeFolder::fold(const Job& job, TransferList& kept) {
  // Segments that are folded together leave less residue, but they have to fit in the cache.
  constexpr size_t kEnoughToFold = 6000;
  SegmentDecoder& decoder = decoders_.try_emplace(&job.decoding, job.decoding).first->second;
  const bool seeks = start_.from != PerfTime{};
  kept.set_size(0);
  TransferList& transfers = job.transfers == KeptFor::kThisThread ? kept : batch_;
  SegmentDecoder::Decoded decoded{std::move(transfers)};
  decoded.transfers.set_size(0);
  size_t folded = 0;   // How many transfers in the list have been folded.
  size_t dropped = 0;  // How many have been folded and removed from the list.
  bool has_decoded = false;
  const auto fold_batch = [&] {
    fold_parts(job, decoded, folded, dropped);
    if (job.transfers == KeptFor::kAnyThread) kept.append_past_cache(decoded.transfers.from(0));
    if (job.transfers != KeptFor::kThisThread) {
      dropped += decoded.transfers.size();
      decoded.transfers.set_size(0);
    }
    folded = decoded.transfers.size();
  };

  reader_.open(job.range);
  while (const std::optional<Segment> segment = reader_.next()) {
    if (seeks && end_time_of(*segment, recording_.config) < start_.from) continue;
    has_decoded = true;
    decoder.decode(*segment, *job.range.stream, decoded);
    if (job.summarizer != nullptr) job.summarizer->add_trail(decoder.trail().words());
    if (job.trail != nullptr)
      job.trail->insert(job.trail->end(), decoder.trail().words().begin(),
                        decoder.trail().words().end());
    if (count_without_details(decoded.transfers.from(folded), job) >= kEnoughToFold) fold_batch();
  }
  fold_batch();
  if (has_decoded || !seeks) decoded.losses.before_sync = reader_.unusable_bytes();
  if (job.residue != nullptr) job.residue->losses = std::move(decoded.losses);
  transfers = std::move(decoded.transfers);
}

}  // namespace pt2calls
