#include "pipeline/range_folder.h"

#include <algorithm>
#include <utility>

#include "decoder/packet_scanner.h"

namespace pt2calls {

RangeFolder::RangeFolder(const Recording& recording, Symbolizer& symbolizer, ReadingStart start)
    : recording_(recording),
      start_(start),
      reader_(recording.file.descriptor(),
              recording.config.is_snapshot ? GapKind::kSnapshot : GapKind::kTruncated),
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
  skipped = {.time = next->time,
             .insns = next->insns,
             .to = skipped.to,
             .function = skipped.function,
             .kind = TransferKind::kStart};
  return count - 1;
}

Residue RangeFolder::fold(const Job& job, TransferList& transfers) {
  const TraceStream& stream = *job.range.stream;
  const TraceConfig& config = recording_.config;
  SegmentDecoder& decoder = decoders_.try_emplace(&job.decoding, job.decoding).first->second;
  const bool seeks = start_.from != PerfTime{};
  Residue residue;
  SegmentDecoder::Decoded decoded{std::move(transfers)};
  decoded.transfers.set_size(0);
  size_t dropped = 0;  // The transfers of earlier segments, unless they are kept.
  bool has_decoded = false;

  reader_.open(job.range);
  while (const std::optional<Segment> segment = reader_.next()) {
    if (seeks && end_time_of(*segment, config) < start_.from) continue;
    has_decoded = true;
    if (!job.keeps_transfers) {
      dropped += decoded.transfers.size();
      decoded.transfers.set_size(0);
    }
    size_t begin = decoded.transfers.size();
    decoded.parts.clear();
    decoder.decode(*segment, stream, decoded);
    for (Part part : decoded.parts) {
      // With nothing at all to order them by, the streams come one after another.
      if (!config.clock && stream.stops.empty())
        part.untimed_order = &stream - recording_.streams.data();
      begin += skip_early_transfers(decoded.transfers.from(begin).first(part.end - begin));
      folder_.fold(part, decoded.transfers.from(begin).first(part.end - begin),
                   static_cast<uint32_t>(dropped + begin), {job.id, residue, job.summarizer});
      begin = part.end;
    }
  }
  residue.losses = std::move(decoded.losses);
  if (has_decoded || !seeks) residue.losses.before_sync = reader_.unusable_bytes();
  transfers = std::move(decoded.transfers);
  return residue;
}

}  // namespace pt2calls
