#include "sideband/trace_stream.h"

#include <map>
#include <set>

namespace pt2calls {
namespace {

constexpr uint64_t kMostPadding = 7;

TraceStream join_buffer(const std::vector<AuxtraceChunk>& chunks,
                        const std::vector<Truncation>& truncations, bool is_snapshot) {
  TraceStream stream{chunks.front().record.cpu, chunks.front().record.tid, {}};
  std::set<uint64_t> cuts;
  for (const Truncation& cut : truncations) {
    if (stream.cpu == kNoCpu ? cut.tid == stream.tid : cut.cpu == stream.cpu) {
      cuts.insert(cut.position);
    }
  }
  for (size_t i = 0; i < chunks.size(); ++i) {
    const perf::Auxtrace& record = chunks[i].record;
    TraceChunk rest{chunks[i].offset, record.size, Tsc{record.reference}};
    if (i + 1 < chunks.size()) {
      const uint64_t unpadded = chunks[i + 1].record.offset - record.offset;
      rest.loss_after = is_snapshot || unpadded > rest.size || rest.size - unpadded > kMostPadding;
      if (!rest.loss_after) rest.size = unpadded;
    }
    uint64_t position = record.offset;
    for (auto cut = cuts.upper_bound(position); cut != cuts.end() && *cut - position <= rest.size;
         ++cut) {
      const uint64_t size = *cut - position;
      stream.chunks.push_back({rest.offset, size, rest.reference, true});
      rest.offset = rest.offset + size;
      rest.size -= size;
      position = *cut;
    }
    if (rest.size > 0) stream.chunks.push_back(rest);
  }
  return stream;
}

}  // namespace

uint64_t TraceStream::size() const {
  uint64_t total = 0;
  for (const TraceChunk& chunk : chunks) total += chunk.size;
  return total;
}

std::vector<TraceStream> join_chunks(const std::vector<AuxtraceChunk>& chunks,
                                     const std::vector<Truncation>& truncations, bool is_snapshot) {
  std::map<uint32_t, std::vector<AuxtraceChunk>> buffers;
  for (const AuxtraceChunk& chunk : chunks) buffers[chunk.record.buffer].push_back(chunk);
  std::vector<TraceStream> streams;
  streams.reserve(buffers.size());
  for (const auto& [buffer, its_chunks] : buffers) {
    streams.push_back(join_buffer(its_chunks, truncations, is_snapshot));
  }
  return streams;
}

}  // namespace pt2calls
