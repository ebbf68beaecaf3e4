#include "decoder/segment_decoder.h"

#include <algorithm>
#include <span>

#include "decoder/location.h"
#include "decoder/packet_scanner.h"
#include "decoder/run_timing.h"

namespace pt2calls {

SegmentDecoder::SegmentDecoder(const Recording& recording, Symbolizer& symbolizer,
                               const DecodeOptions& options)
    : recording_(recording),
      symbolizer_(symbolizer),
      options_(options),
      engine_(options.engine == EngineChoice::kCached
                  ? make_cached_engine(symbolizer, options.reported)
                  : make_libipt_engine(symbolizer, recording.config)) {}

void SegmentDecoder::decode(const Segment& segment, const TraceStream& stream,
                            DecodedSegment& out) {
  scan_packets(segment, recording_.config, scanned_);
  progress_.resize(scanned_.outcomes.size());
  out.transfers.clear();
  out.parts.clear();
  out.losses = {.bad_packets = scanned_.bad_bytes, .kernel_stretches = scanned_.kernel_stretches};
  SegmentWork work{segment,
                   scanned_,
                   out.transfers,
                   progress_,
                   out.losses,
                   options_,
                   recording_.config.traced_ranges};
  engine_->begin_segment(work);
  RunPlacer placer(recording_, stream);
  now_ = {};
  for (const Run& run : scanned_.runs) {
    const bool is_untimed = !recording_.config.clock;
    const PerfTime order =
        is_untimed ? placer.move_to(segment.position + run.begin_offset) : PerfTime{};
    const size_t first = out.transfers.size();
    if (run.start) decode_run(run, placer, out);
    if (run.end == RunEnd::kLost) add_gaps_of_other_turns(run, placer, out);
    for (size_t i = first; is_untimed && i < out.transfers.size(); ++i)
      out.transfers[i].time = order;
  }
  out.losses.runs_of_uncertain_thread = placer.uncertain_runs();
}

void SegmentDecoder::decode_run(const Run& run, RunPlacer& placer, DecodedSegment& out) {
  const auto anchors =
      std::span(scanned_.anchors).subspan(run.first_anchor, run.end_anchor - run.first_anchor);
  const Placement placement = placer.place(run, anchors, [&](const Placement& previous) {
    // After a gap nothing is known against it.
    return out.transfers.empty() || out.transfers.back().kind == TransferKind::kGap ||
           out.transfers.back().to ==
               locate(run.start.value_or(Address{}), previous.epoch->space, symbolizer_).site();
  });
  const size_t first = out.transfers.size();
  const uint64_t insns = engine_->walk(run, placement.epoch->space);
  if (run.end == RunEnd::kLost) {
    out.transfers.push_back({.insns = insns, .kind = TransferKind::kGap, .cause = run.loss});
  }
  now_ =
      spread_time({run, anchors, progress_, insns, std::max(now_, placement.from), placement.until},
                  recording_.config, std::span(out.transfers).subspan(first));
  out.parts.push_back(
      {placement.thread, placement.epoch->execs, placement.off_cpu_ns, out.transfers.size()});
}

// A loss can hide thread switches, so it is a gap for every thread that had the CPU meanwhile.
void SegmentDecoder::add_gaps_of_other_turns(const Run& run, const RunPlacer& placer,
                                             DecodedSegment& out) {
  const TraceConfig& config = recording_.config;
  now_ = std::max(now_, perf_time_of(run.earliest, config));
  for (const Placement& turn : placer.turns_between(now_, perf_time_of(run.latest, config))) {
    if (run.start && turn.from <= now_) continue;
    now_ = std::max(now_, turn.from);
    out.transfers.push_back({.time = now_, .kind = TransferKind::kGap, .cause = run.loss});
    out.parts.push_back({turn.thread, std::nullopt, turn.off_cpu_ns, out.transfers.size()});
  }
}

}  // namespace pt2calls
