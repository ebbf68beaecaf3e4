#include "views/tree_spool.h"

#include <gtest/gtest.h>

#include <vector>

namespace pt2calls {
namespace {

// Now and then a field is too large to be packed.
TreeLine numbered_line(uint64_t number, uint32_t thread) {
  return {.length = number % 7 == 0 ? number << 30 : number,
          .caption = {number % 11 == 0 ? 1U << 30 : thread + 1},
          .depth = number % 13 == 0 ? 100'000U : 1};
}

void expect_lines_back(uint32_t thread_count, uint64_t line_count) {
  TreeSpool spool;
  std::vector<TreeSpool::Lines*> threads(thread_count);
  for (TreeSpool::Lines*& lines : threads) lines = &spool.add_thread();
  const auto end_line = [&](uint32_t thread, uint64_t number) {
    const TreeLine line = numbered_line(number, thread);
    spool.end_line(*threads[thread], number, line.length, line.caption);
  };
  // Every hundredth line stays open to the end.
  for (uint64_t number = 0; number < line_count; ++number) {
    for (uint32_t thread = 0; thread < thread_count; ++thread) {
      ASSERT_EQ(spool.begin_line(*threads[thread], numbered_line(number, thread).depth), number);
      if (number % 100 != 0) end_line(thread, number);
    }
  }
  for (uint32_t thread = 0; thread < thread_count; ++thread) {
    for (uint64_t number = line_count; number > 0;) end_line(thread, number -= 100);
    uint64_t count = 0;
    spool.read(*threads[thread], [&](std::span<const TreeLine> lines) {
      for (const TreeLine& line : lines) {
        const TreeLine due = numbered_line(count++, thread);
        ASSERT_TRUE(line.length == due.length && line.caption == due.caption &&
                    line.depth == due.depth);
      }
    });
    EXPECT_EQ(count, line_count);
  }
}

TEST(TreeSpool, KeepsEachThreadsLinesAndEndsThemAlsoOnDisk) { expect_lines_back(2, 100'000); }

TEST(TreeSpool, SharesItsMemoryAmongManyThreads) { expect_lines_back(300, 5000); }

TEST(TreeSpool, TakesMemoryFromQuietThreadsForANewOne) {
  TreeSpool spool;
  std::vector<TreeSpool::Lines*> threads(100);
  for (TreeSpool::Lines*& lines : threads) {
    lines = &spool.add_thread();
    for (uint64_t i = 0; i < 10'000; ++i)
      spool.end_line(*lines, spool.begin_line(*lines, 0), i, {1});
  }
  for (const TreeSpool::Lines* lines : threads) {
    uint64_t count = 0;
    spool.read(*lines, [&](std::span<const TreeLine> block) {
      for (const TreeLine& line : block) ASSERT_EQ(line.length, count++);
    });
    EXPECT_EQ(count, 10'000);
  }
}

}  // namespace
}  // namespace pt2calls
