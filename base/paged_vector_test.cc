#include "base/paged_vector.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

namespace pt2calls {
namespace {

TEST(PagedVector, HoldsWhatAVectorDoesWithRoomForTwoPages) {
  // This size does not divide that of a page.
  using Row = std::array<uint64_t, 3>;
  const auto cache = std::make_shared<PageCache>(2 * PageCache::kPageBytes);
  std::array paged{PagedVector<Row>(cache), PagedVector<Row>(cache)};
  std::array<std::vector<Row>, 2> plain;
  std::mt19937 random(1);
  for (uint64_t step = 1; step < 9000; ++step) {
    const size_t which = random() % 2;
    paged[which].push_back({step, 0, step});
    plain[which].push_back({step, 0, step});
    const size_t index = random() % plain[which].size();
    paged[which].update(index, [](Row& row) { ++row[1]; });
    ++plain[which][index][1];
    if (step != 4000) continue;
    // The other vector now gets pages that have been used before.
    paged[which] = PagedVector<Row>(cache);
    plain[which].clear();
  }
  EXPECT_TRUE(std::ranges::equal(paged[0], plain[0]));
  EXPECT_TRUE(std::ranges::equal(paged[1], plain[1]));
}

// Pages in a row are saved and loaded together, across the end of the cache's frames too.
TEST(PagedVector, KeepsChangesThatAreMadeDuringAPassInOrder) {
  constexpr uint32_t kCount = 300'000;
  PagedVector<uint32_t> paged(std::make_shared<PageCache>(45 * PageCache::kPageBytes));
  std::vector<uint32_t> plain;
  for (uint32_t value = 0; value < kCount; ++value) {
    paged.push_back(value);
    plain.push_back(value);
  }
  for (uint32_t index = 0; index < kCount; index += 700) {
    const uint32_t changed = index % 3 == 0 ? index : (index + 5000) % kCount;
    paged.set(changed, paged[index] + 7);
    plain[changed] = plain[index] + 7;
  }
  EXPECT_TRUE(std::ranges::equal(paged, plain));
}

}  // namespace
}  // namespace pt2calls
