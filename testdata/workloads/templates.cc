// Gives cc1plus much to parse, instantiate and optimise.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::vector<std::string> commonest_first(const std::vector<std::string>& words) {
  std::map<std::string, int> counts;
  for (const std::string& word : words) ++counts[word];
  std::vector<std::string> result;
  result.reserve(counts.size());
  for (const auto& [word, count] : counts) result.push_back(word);
  std::sort(result.begin(), result.end(),
            [&](const std::string& a, const std::string& b) { return counts[a] > counts[b]; });
  return result;
}
