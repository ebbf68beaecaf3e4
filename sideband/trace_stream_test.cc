#include "sideband/trace_stream.h"

#include <gmock/gmock.h>

namespace pt2calls {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

AuxtraceChunk chunk(uint32_t buffer, uint64_t offset, uint64_t size, uint64_t in_file) {
  return {
      {.size = size, .offset = offset, .buffer = buffer, .cpu = static_cast<int32_t>(buffer) + 4},
      FileOffset{in_file}};
}

auto piece(uint64_t in_file, uint64_t size, bool loss_after) {
  return FieldsAre(FileOffset{in_file}, size, Tsc{}, loss_after, ::testing::_, false);
}

TEST(JoinChunks, StripsPaddingAndKeepsBuffersApart) {
  const auto streams =
      join_chunks({chunk(0, 0, 16, 100), chunk(1, 0, 8, 200), chunk(0, 13, 8, 300)}, {});
  ASSERT_EQ(streams.size(), 2);
  EXPECT_EQ(streams[0].cpu, 4);
  EXPECT_THAT(streams[0].chunks, ElementsAre(piece(100, 13, false), piece(300, 8, false)));
  EXPECT_THAT(streams[1].chunks, ElementsAre(piece(200, 8, false)));
}

TEST(JoinSnapshots, OnlyOneThatBeginsWhereTheLastEndedContinuesIt) {
  const MappedFile file = MappedFile::open_regular("/proc/self/exe");
  const auto joined = [&](uint64_t offset) {
    return join_snapshots({chunk(0, 0, 16, 100), chunk(0, offset, 8, 300)}, file)[0].chunks.front();
  };
  EXPECT_THAT(joined(13), FieldsAre(FileOffset{100}, 13, Tsc{}, false, ::testing::_, true));
  EXPECT_TRUE(joined(64).loss_after);
}

TEST(JoinChunks, AHoleInTheOffsetsIsALoss) {
  EXPECT_THAT(join_chunks({chunk(0, 0, 16, 100), chunk(0, 64, 8, 300)}, {})[0].chunks,
              ElementsAre(piece(100, 16, true), piece(300, 8, false)));
}

TEST(JoinChunks, ATruncationCutsItsOwnBufferWhereverItFalls) {
  const auto streams =
      join_chunks({chunk(0, 0, 32, 100), chunk(0, 32, 8, 200), chunk(1, 0, 32, 300)},
                  {{.cpu = 4, .position = 10}, {.cpu = 4, .position = 32}});
  EXPECT_THAT(streams[0].chunks,
              ElementsAre(piece(100, 10, true), piece(110, 22, true), piece(200, 8, false)));
  EXPECT_THAT(streams[1].chunks, ElementsAre(piece(300, 32, false)));
}

}  // namespace
}  // namespace pt2calls
