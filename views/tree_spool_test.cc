#include "views/tree_spool.h"

#include <gtest/gtest.h>

namespace pt2calls {
namespace {

TEST(TreeSpool, KeepsEachThreadsLinesAndChangesAlsoOnDisk) {
  constexpr uint64_t kLines = 400'000;
  TreeSpool spool;
  for (uint64_t i = 0; i < kLines; ++i) {
    for (const uint32_t thread : {0, 2})
      ASSERT_EQ(spool.append(ThreadId{thread}, {.length = i, .depth = thread}), i);
  }
  for (const uint64_t changed : {uint64_t{0}, kLines / 2, kLines - 1}) {
    spool.replace(ThreadId{2}, changed, {.length = changed, .depth = 9});
  }
  uint64_t count = 0;
  uint64_t depths = 0;
  spool.read(ThreadId{2}, [&](std::span<const TreeLine> lines) {
    for (const TreeLine& line : lines) {
      ASSERT_EQ(line.length, count++);
      depths += line.depth;
    }
  });
  EXPECT_EQ(count, kLines);
  EXPECT_EQ(depths, (2 * (kLines - 3)) + 27);
}

}  // namespace
}  // namespace pt2calls
