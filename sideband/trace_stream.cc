#include "sideband/trace_stream.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace pt2calls {
namespace {

TraceStream join_buffer(const std::vector<AuxtraceChunk>& chunks,
                        const std::vector<TraceStop>& stops) {
  TraceStream stream{chunks.front().record.cpu, chunks.front().record.tid, {}};
  std::set<uint64_t> cuts;
  for (const TraceStop& stop : stops) {
    if (stream.cpu == kNoCpu ? stop.tid != stream.tid : stop.cpu != stream.cpu) continue;
    if (stop.is_truncated) cuts.insert(stop.position);
    if (stream.cpu != kNoCpu) stream.stops.push_back(stop);
  }
  std::ranges::stable_sort(stream.stops, {}, &TraceStop::position);
  for (size_t i = 0; i < chunks.size(); ++i) {
    const perf::Auxtrace& record = chunks[i].record;
    TraceChunk rest{chunks[i].offset, record.size, Tsc{record.reference}, false, record.offset};
    if (i + 1 < chunks.size()) {
      const uint64_t unpadded = chunks[i + 1].record.offset - record.offset;
      rest.loss_after = unpadded > rest.size || rest.size - unpadded > kMostPadding;
      if (!rest.loss_after) rest.size = unpadded;
    }

    for (auto cut = cuts.upper_bound(rest.position);
         cut != cuts.end() && *cut - rest.position <= rest.size; ++cut) {
      const uint64_t size = *cut - rest.position;
      stream.chunks.push_back({rest.offset, size, rest.reference, true, rest.position});
      rest.offset = rest.offset + size;
      rest.size -= size;
      rest.position = *cut;
    }
    if (rest.size > 0) stream.chunks.push_back(rest);
  }
  return stream;
}

std::string_view without_padding(std::string_view trace) {
  for (uint64_t i = 0; i < kMostPadding && trace.ends_with('\0'); ++i) trace.remove_suffix(1);
  return trace;
}

// Where the new trace begins in `later`, if it repeats the end of `earlier` from a PSB on. Before
// its first PSB a snapshot may hold anything.
std::optional<size_t> end_of_repeat(std::string_view earlier, std::string_view later) {
  const size_t first = later.find(perf::kPsbBytes);
  if (first == std::string_view::npos) return std::nullopt;
  later.remove_prefix(first);
  // Without time stamps, a long loop makes many PSBs that look alike.
  size_t budget = 64 * earlier.size();
  for (size_t at = earlier.find(perf::kPsbBytes); at != std::string_view::npos && budget > 0;
       at = earlier.find(perf::kPsbBytes, at + 2)) {
    const std::string_view tail = earlier.substr(at);
    const auto same = static_cast<size_t>(std::ranges::mismatch(tail, later).in1 - tail.begin());
    if (same == tail.size()) return first + same;
    budget -= std::min(budget, same);
  }
  return std::nullopt;
}

TraceStream join_snapshots_of_buffer(const std::vector<AuxtraceChunk>& chunks,
                                     const MappedFile& file) {
  TraceStream stream{chunks.front().record.cpu, chunks.front().record.tid};
  std::string earlier;  // What the ring held at the last snapshot.
  uint64_t earlier_end = 0;
  for (const AuxtraceChunk& chunk : chunks) {
    const std::string_view later =
        as_text(file.bytes().subspan(chunk.offset.value, chunk.record.size));
    // Until a ring first wraps, each snapshot holds only what is new since the last.
    const uint64_t padding =
        std::exchange(earlier_end, chunk.record.offset + later.size()) - chunk.record.offset;
    if (!stream.chunks.empty() && chunk.record.offset > 0 &&
        padding <= std::min(kMostPadding, stream.chunks.back().size)) {
      stream.chunks.back().size -= padding;
      stream.chunks.back().was_off_after = true;
      stream.chunks.push_back({chunk.offset, later.size(), Tsc{chunk.record.reference}});
      earlier.replace(earlier.size() - padding, padding, later);
      continue;
    }
    const std::string_view repeatable = without_padding(earlier);
    const std::optional<size_t> repeated = end_of_repeat(repeatable, later);
    if (repeated) {
      stream.chunks.back().size -=
          std::min(stream.chunks.back().size, earlier.size() - repeatable.size());
      // perf turns tracing off while it copies the rings.
      stream.chunks.back().was_off_after = true;
    } else if (!stream.chunks.empty()) {
      stream.chunks.back().loss_after = true;
    }
    stream.chunks.push_back({chunk.offset + repeated.value_or(0),
                             later.size() - repeated.value_or(0), Tsc{chunk.record.reference}});
    earlier = later;
    file.release_pages();
  }
  return stream;
}

template <typename Join>
std::vector<TraceStream> join_each_buffer(const std::vector<AuxtraceChunk>& chunks,
                                          const Join& join) {
  std::map<uint32_t, std::vector<AuxtraceChunk>> buffers;
  for (const AuxtraceChunk& chunk : chunks) buffers[chunk.record.buffer].push_back(chunk);
  std::vector<TraceStream> streams;
  streams.reserve(buffers.size());
  for (const auto& [buffer, its_chunks] : buffers) streams.push_back(join(its_chunks));
  return streams;
}

}  // namespace

uint64_t TraceStream::size() const {
  uint64_t total = 0;
  for (const TraceChunk& chunk : chunks) total += chunk.size;
  return total;
}

std::vector<TraceStream> join_chunks(const std::vector<AuxtraceChunk>& chunks,
                                     const std::vector<TraceStop>& stops) {
  return join_each_buffer(chunks,
                          [&](const auto& of_buffer) { return join_buffer(of_buffer, stops); });
}

std::vector<TraceStream> join_snapshots(const std::vector<AuxtraceChunk>& chunks,
                                        const MappedFile& file) {
  return join_each_buffer(
      chunks, [&](const auto& of_buffer) { return join_snapshots_of_buffer(of_buffer, file); });
}

}  // namespace pt2calls
