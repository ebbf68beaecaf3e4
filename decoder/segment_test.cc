#include "decoder/segment.h"

#include <gtest/gtest.h>

#include <random>

namespace pt2calls {
namespace {

TEST(SegmentReader, GivesEachSegmentOnceWhereverRangesAndChunksEnd) {
  for (const uint64_t range_size : {7, 16, 100, 1000, 100'000}) {
    std::mt19937 random(range_size);
    constexpr size_t kBytesBeforeSync = 50;
    std::string trace(kBytesBeforeSync, 'x');
    std::vector<std::string> expected(60);
    for (size_t number = 0; number < expected.size(); ++number) {
      expected[number] =
          std::string(perf::kPsbBytes) + std::to_string(number) + std::string(random() % 500, '.');
      trace += expected[number];
    }
    const Descriptor file = Descriptor::temporary();
    file.write(trace);
    TraceStream stream;
    for (uint64_t at = 0; at < trace.size(); at += stream.chunks.back().size) {
      stream.chunks.push_back({.offset = FileOffset{at},
                               .size = std::min(1 + (random() % 700), trace.size() - at),
                               .position = at});
    }

    SegmentReader reader(file, GapKind::kTruncated);
    std::vector<std::string> found;
    uint64_t unusable = 0;
    for (const TraceRange& range : cut_into_ranges(stream, range_size, [](Tsc) { return false; })) {
      reader.open(range);
      while (const std::optional<Segment> segment = reader.next()) {
        EXPECT_EQ(segment->position, trace.find(expected.at(found.size())));
        found.emplace_back(as_text(segment->bytes.first(segment->size)));
      }
      unusable += reader.unusable_bytes();
    }
    EXPECT_EQ(found, expected) << range_size;
    EXPECT_EQ(unusable, kBytesBeforeSync) << range_size;
  }
}

}  // namespace
}  // namespace pt2calls
