#include "base/persistent_set.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <vector>

namespace pt2calls {
namespace {

TEST(PersistentSet, EachCopyKeepsWhatAMapHadThen) {
  using Entry = std::pair<uint64_t, int>;
  struct FirstOf {
    uint64_t operator()(const Entry& entry) const { return entry.first; }
  };
  std::vector<std::pair<PersistentSet<Entry, FirstOf>, std::map<uint64_t, int>>> versions(1);
  std::mt19937 random(1);
  for (int step = 0; step < 500; ++step) {
    auto [set, map] = versions.back();
    const uint64_t key = random() % 60;
    if (random() % 3 == 0) {
      set.erase(key);
      map.erase(key);
    } else {
      set.put({key, step});
      map[key] = step;
    }
    versions.emplace_back(set, map);
  }
  for (const auto& [set, map] : versions) {
    std::vector<Entry> entries;
    set.visit_in_order([&](const Entry& entry) { entries.push_back(entry); });
    ASSERT_EQ(entries, std::vector<Entry>(map.begin(), map.end()));
    const uint64_t key = random() % 62;
    const Entry* found = set.first_from(key);
    const auto expected = map.lower_bound(key);
    ASSERT_EQ(found == nullptr ? -1 : found->second, expected == map.end() ? -1 : expected->second);
  }
}

}  // namespace
}  // namespace pt2calls
