#include "analysis/histogram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <vector>
namespace pt2calls {
namespace {

TEST(Histogram, IsWithinOnePercentOfTheSortedValues) {
  EXPECT_EQ(Histogram().percentile(50), std::nullopt);
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<uint64_t> values(1 + (random() % 500));
    Histogram histogram;
    for (uint64_t& value : values) histogram.add(value = random() >> (random() % 64));
    std::ranges::sort(values);
    EXPECT_EQ(histogram.percentile(0), values.front());
    EXPECT_EQ(histogram.percentile(100), values.back());
    for (const uint64_t percent : {50, 99}) {
      const auto exact =
          static_cast<double>(values[static_cast<size_t>(std::ceil(
                                         static_cast<double>(percent * values.size()) / 100)) -
                                     1]);
      EXPECT_NEAR(static_cast<double>(histogram.percentile(percent).value_or(0)), exact,
                  exact / 100);
    }
  }
}

}  // namespace
}  // namespace pt2calls
