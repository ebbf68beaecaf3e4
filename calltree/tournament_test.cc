#include "calltree/tournament.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace pt2calls {
namespace {

TEST(Tournament, AgreesWithASortedSet) {
  for (const size_t streams : {1, 2, 5, 16, 37}) {
    std::mt19937 random(streams);
    Tournament tournament(streams);
    std::set<std::pair<uint64_t, uint64_t>> waiting;
    for (int step = 0; step < 1000; ++step) {
      const size_t stream = random() % streams;
      std::erase_if(waiting, [&](const auto& entry) { return entry.second == stream; });
      if (random() % 3 == 0) {
        tournament.remove(stream);
      } else {
        // Few values make ties, and the high bits put them too far apart for one origin.
        const uint64_t far = random() % 2 == 0 ? 0 : uint64_t{random() % 4} << 62;
        tournament.set(stream, waiting.emplace(far + (random() % 8), stream).first->first);
      }
      ASSERT_EQ(tournament.empty(), waiting.empty());
      if (waiting.empty()) continue;
      ASSERT_EQ(tournament.first().order, waiting.begin()->first);
      ASSERT_EQ(tournament.first().stream, waiting.begin()->second);
    }
  }
}

}  // namespace
}  // namespace pt2calls
