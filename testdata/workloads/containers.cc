// Ordinary use of the standard containers, nearly all of which is inlined.
#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#ifndef ROUNDS
#define ROUNDS 200
#endif

int main() {
  size_t total = 0;
  for (size_t round = 0; round < ROUNDS; ++round) {
    std::unordered_map<std::string, size_t> counts;
    for (size_t word = 0; word < 2000; ++word)
      ++counts["word number " + std::to_string(((word * 7919) + round) % 500)];
    std::vector<std::pair<std::string, size_t>> sorted(counts.begin(), counts.end());
    std::ranges::sort(sorted);
    total += std::map(sorted.begin(), sorted.end()).size();
  }
  return total == 0 ? 1 : 0;
}
