// A peer for the benchmark: a bare loop over libipt's block decoder, which only counts calls.
// It takes a recording of one process that never replaces a mapping.

#include <fmt/core.h>

#include <exception>

#include "base/error.h"
#include "decoder/errata.h"
#include "sideband/recording.h"
#include "symbolizer/libipt.h"

namespace pt2calls {
namespace {

using BlockDecoder = std::unique_ptr<pt_block_decoder, decltype(&pt_blk_free_decoder)>;
using SectionCache = std::unique_ptr<pt_image_section_cache, decltype(&pt_iscache_free)>;

uint64_t count_calls(const Recording& recording, const TraceStream& stream,
                     pt_image_section_cache* cache) {
  std::vector<uint8_t> trace;
  for (const TraceChunk& chunk : stream.chunks) {
    const Bytes bytes = recording.file.bytes().subspan(chunk.offset.value, chunk.size);
    trace.insert(trace.end(), bytes.begin(), bytes.end());
  }
  pt_config config = config_for(trace);
  config.errata = errata_of(recording.config.cpu);
  config.flags.variant.block.end_on_call = config.flags.variant.block.end_on_jump = 1;
  const BlockDecoder decoder(pt_blk_alloc_decoder(&config), &pt_blk_free_decoder);
  const ThreadId thread = recording.timeline.thread_with(stream.tid);
  for (const Mapping& mapping : recording.timeline.epochs_of(thread).back().space.mappings()) {
    const int section =
        pt_iscache_add_file(cache, recording.modules[index_of(mapping.module)].path.c_str(),
                            mapping.offset.value, mapping.end - mapping.start, mapping.start.value);
    pt_image_add_cached(pt_blk_get_image(decoder.get()), cache, section, nullptr);
  }
  uint64_t calls = 0;
  for (int status = 0; (status = pt_blk_sync_forward(decoder.get())) != -pte_eos;) {
    while (status >= 0) {
      pt_event event;
      pt_block block{};
      status = (status & pts_event_pending) != 0 ? pt_blk_event(decoder.get(), &event, sizeof event)
                                                 : pt_blk_next(decoder.get(), &block, sizeof block);
      calls += block.iclass == ptic_call ? 1 : 0;
    }
    if (status != -pte_eos) throw Error("libipt: {}", pt_errstr(pt_errcode(status)));
  }
  return calls;
}

}  // namespace
}  // namespace pt2calls

int main(int argc, char** argv) try {
  const pt2calls::Recording recording = pt2calls::read_recording(argc > 1 ? argv[1] : "perf.data");
  const pt2calls::SectionCache cache(pt_iscache_alloc(nullptr), &pt_iscache_free);
  pt_iscache_set_limit(cache.get(), UINT64_MAX);
  uint64_t calls = 0;
  for (const auto& stream : recording.streams)
    calls += pt2calls::count_calls(recording, stream, cache.get());
  fmt::print("{}\n", calls);
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
