#include "sideband/holes.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

namespace pt2calls {
namespace {

// The driver also stops the trace to hand over a buffer, but then starts it again within
// microseconds. A pause shorter than this is noticed only if a thread resumes at another address
// after it.
constexpr uint64_t kShortestPauseNs = 5'000'000;

std::string_view text_of(const TraceChunk& chunk, const Recording& recording) {
  return as_text(recording.file.bytes().subspan(chunk.offset.value, chunk.size));
}

// Whenever tracing starts, a TSC packet comes first, perhaps within the header of a sync point.
std::optional<PerfTime> time_of_start(std::string_view trace, const TraceChunk& chunk,
                                      const TraceConfig& config) {
  constexpr char kTscPacket = 0x19;
  constexpr size_t kTscBytes = 7;
  const auto skip_padding = [&] {
    trace.remove_prefix(std::min(trace.size(), trace.find_first_not_of('\0')));
  };
  skip_padding();
  constexpr size_t kLongestHeader = 64;
  // The byte can also be part of an address, which is unlikely to pass for a time near this one.
  constexpr uint64_t kFurthestTicks = uint64_t{1} << 46;
  const size_t last_place = trace.starts_with(perf::kPsbBytes) ? kLongestHeader : 0;
  for (size_t at = 0; config.clock && at <= last_place && at + kTscBytes < trace.size(); ++at) {
    if (trace[at] != kTscPacket) continue;
    uint64_t low_bits = 0;
    std::memcpy(&low_bits, &trace[at + 1], kTscBytes);
    const Tsc time = tsc_nearest_to(chunk.reference, low_bits);
    if (std::max(time, chunk.reference) - std::min(time, chunk.reference) < kFurthestTicks)
      return config.clock->to_perf_time(time);
  }
  return std::nullopt;
}

struct FirstSyncPoint {
  PerfTime time;
  bool follows_other_trace = false;
};

std::optional<FirstSyncPoint> first_sync_point(const TraceStream& stream,
                                               const Recording& recording) {
  for (const TraceChunk& chunk : stream.chunks) {
    const std::string_view trace = text_of(chunk, recording);
    const size_t psb = trace.find(perf::kPsbBytes);
    if (psb == std::string_view::npos) continue;
    const std::optional<PerfTime> time = time_of_start(trace.substr(psb), chunk, recording.config);
    if (!time) return std::nullopt;
    return FirstSyncPoint{*time,
                          &chunk != stream.chunks.data() || trace.find_first_not_of('\0') < psb};
  }
  return std::nullopt;
}

// The time at which tracing restarted after a stop, or `otherwise` if it never did on that CPU.
std::optional<PerfTime> time_of_restart(const TraceStop& stop, const Recording& recording,
                                        PerfTime otherwise) {
  const auto stream = std::ranges::find(recording.streams, stop.cpu, &TraceStream::cpu);
  if (stream == recording.streams.end()) return std::nullopt;
  const auto chunk =
      std::ranges::upper_bound(stream->chunks, stop.position + kMostPadding, {},
                               [](const TraceChunk& one) { return one.position + one.size; });
  if (chunk == stream->chunks.end()) return otherwise;
  const uint64_t offset = stop.position - std::min(stop.position, chunk->position);
  if (offset > chunk->size) return std::nullopt;
  return time_of_start(text_of(*chunk, recording).substr(offset), *chunk, recording.config);
}

}  // namespace

std::vector<TraceStop> find_pauses(const Recording& recording,
                                   const std::vector<TraceStop>& stops) {
  std::vector<TraceStop> pauses;
  if (stops.empty()) return pauses;
  const PerfTime last_stop = std::ranges::max(stops, {}, &TraceStop::time).time;
  for (const TraceStop& stop : stops) {
    if (stop.is_truncated || stop.ends_turn || stop.cpu == kNoCpu) continue;
    const std::optional<PerfTime> restart = time_of_restart(stop, recording, last_stop);
    if (restart && *restart > stop.time + kShortestPauseNs) pauses.push_back(stop);
  }
  return pauses;
}

PerfTime time_when_all_cpus_were_on(const Recording& recording) {
  PerfTime latest;
  for (const TraceStream& stream : recording.streams) {
    if (const auto first = first_sync_point(stream, recording))
      latest = std::max(latest, first->time);
  }
  return latest;
}

std::vector<LifeEvent> find_turns_outside_buffers(const Recording& recording) {
  std::vector<std::optional<FirstSyncPoint>> firsts;
  PerfTime earliest = PerfTime::max();
  for (const TraceStream& stream : recording.streams) {
    if (const auto& first = firsts.emplace_back(first_sync_point(stream, recording)))
      earliest = std::min(earliest, first->time);
  }
  const bool is_snapshot = recording.config.is_snapshot;
  const GapKind cause = is_snapshot ? GapKind::kSnapshot : GapKind::kTruncated;
  std::vector<LifeEvent> holes;
  const auto add = [&](const Slice& slice, PerfTime time) {
    holes.push_back({std::max(slice.from, time), slice.thread, TransferKind::kUntraced, cause});
  };
  for (size_t i = 0; i < firsts.size(); ++i) {
    const TraceStream& stream = recording.streams[i];
    const std::optional<FirstSyncPoint>& first = firsts[i];
    if (!recording.config.clock) break;
    // The later files of --switch-output also begin in the middle of each CPU's trace.
    if (!is_snapshot && !(first && first->follows_other_trace)) continue;
    const PerfTime copied = recording.config.clock->to_perf_time(stream.chunks.back().reference);
    for (const Slice& slice : recording.timeline.slices_on(stream.cpu)) {
      // In a ring that never wrapped, the first turn begins a little before the first packet.
      const bool is_overwritten =
          !first || (first->follows_other_trace ? slice.from : slice.until) < first->time;
      if (is_overwritten && slice.until > earliest) add(slice, slice.from);
      if (is_snapshot && slice.until > copied) add(slice, copied);
    }
  }
  return holes;
}

}  // namespace pt2calls
