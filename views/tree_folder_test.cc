#include "views/tree_folder.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>
namespace pt2calls {
namespace {

TreeLine call(char name, uint32_t depth, uint64_t length = 1, uint32_t flags = 0) {
  return {.length = length, .caption = CaptionId::make(name, flags), .depth = depth};
}

// Each line as its name, its depth, its length and its repeats.
std::string folded(const std::vector<TreeLine>& lines, bool folds_roots = true) {
  std::string text;
  TreeFolder folder(folds_roots, [&](std::span<const FoldedLine> batch) {
    for (const auto& [line, repeats, bracket] : batch) {
      text += fmt::format("{}{}{}={}x{}{} ", bracket == Bracket::kFirst ? "(" : "",
                          static_cast<char>(line.caption.index()), line.depth, line.length,
                          uint64_t{repeats}, bracket == Bracket::kLast ? ")" : "");
    }
  });
  folder.add(lines);
  folder.finish();
  return text;
}

TEST(TreeFolder, MergesCallsThatDidTheSame) {
  const TreeLine a = call('a', 0, 5);
  const TreeLine b = call('b', 1);
  EXPECT_EQ(folded({a, b, b, a, b, b, a, b}), "a0=10x2 b1=4x2 a0=5x1 b1=1x1 ");
  EXPECT_EQ(folded({a, b, b, a, b, b}, false), "a0=5x1 b1=2x2 a0=5x1 b1=2x2 ");
  const TreeLine tail = call('t', 0, 1, CaptionId::kTailCall);
  EXPECT_EQ(folded({a, tail, a, tail, a}), "a0=10x2 t0=2x2 a0=5x1 ");
}

TEST(TreeFolder, MergesSequencesThatRepeat) {
  const TreeLine m = call('m', 0);
  const TreeLine a = call('a', 1);
  const TreeLine b = call('b', 1);
  const TreeLine c = call('c', 1);
  const TreeLine d = call('d', 2);
  EXPECT_EQ(folded({m, a, b, a, b}), "m0=1x1 (a1=2x2 b1=2x2) ");
  EXPECT_EQ(folded({m, c, a, d, b, a, d, b, a, d, b, a, d, c, d}),
            "m0=1x1 c1=1x1 (a1=3x3 d2=3x1 b1=3x3) a1=1x1 d2=1x1 c1=1x1 d2=1x1 ");
  EXPECT_EQ(folded({m, a, a, b, c, a, a, b, c, m}), "m0=1x1 (a1=4x4 b1=2x2 c1=2x2) m0=1x1 ");
  EXPECT_EQ(folded({m, a, a, b, a, b}), "m0=1x1 a1=2x2 b1=1x1 a1=1x1 b1=1x1 ");
  EXPECT_EQ(folded({m, a, b, a, b, a, call('b', 1, 50'000)}),
            "m0=1x1 (a1=2x2 b1=2x2) a1=1x1 b1=50000x1 ");
}

TEST(TreeFolder, KeepsGapsAndSlowCallsApart) {
  const TreeLine quick = call('a', 0, 100);
  EXPECT_EQ(folded({quick, quick, call('a', 0, 50'000), quick}), "a0=200x2 a0=50000x1 a0=100x1 ");
  const TreeLine gap = call('g', 1, 0, CaptionId::kNeverFolds);
  EXPECT_EQ(folded({quick, gap, quick, gap}), "a0=100x1 g1=0x1 a0=100x1 g1=0x1 ");
}

TEST(TreeFolder, LosesNoCallInATreeThatOutgrowsItsMemory) {
  for (unsigned seed = 0; seed < 2; ++seed) {
    std::mt19937 random(seed);
    std::map<std::pair<uint32_t, uint32_t>, int64_t> unshown;
    std::vector<uint64_t> calls_at_depth{1};
    uint64_t lines = 0;
    TreeFolder folder(true, [&](std::span<const FoldedLine> batch) {
      for (const auto& [line, repeats, bracket] : batch) {
        calls_at_depth.resize(line.depth + 1);
        calls_at_depth.push_back(calls_at_depth.back() * repeats);
        ASSERT_EQ(calls_at_depth.back(), line.length);
        unshown[{line.caption.bits, line.depth}] -= static_cast<int64_t>(line.length);
        ++lines;
      }
    });
    for (uint32_t i = 0, depth = 0; i < 150'000;
         ++i, depth = static_cast<uint32_t>(random() % (depth + 2))) {
      const TreeLine line = call(random() % 4 == 0 ? 'a' : 'b', depth);
      ++unshown[{line.caption.bits, depth}];
      folder.add({&line, 1});
    }
    folder.finish();
    EXPECT_LT(lines, 140'000);
    for (const auto& [place, count] : unshown) EXPECT_EQ(count, 0);
  }
}

}  // namespace
}  // namespace pt2calls
