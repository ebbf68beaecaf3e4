#include "filters/near_names.h"

#include <algorithm>
#include <cctype>
#include <tuple>
#include <utility>

namespace pt2calls {
namespace {

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

// The fewest edits that turn `word` into some part of `name`.
size_t edits_to_part_of(std::string_view word, std::string_view name) {
  std::vector<size_t> row(name.size() + 1);
  for (const char letter : word) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replacing = diagonal + (letter == name[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replacing, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return std::ranges::min(row);
}

}  // namespace

std::vector<std::string> near_names(std::string word, const std::set<std::string>& names) {
  constexpr size_t kMost = 3;
  std::erase(word, '*');
  word = lower_case(word);
  std::set<std::tuple<size_t, size_t, std::string_view>> ranked;
  for (const std::string& name : names) {
    const size_t edits = edits_to_part_of(word, lower_case(name));
    const size_t misfit = std::max(name.size(), word.size()) - std::min(name.size(), word.size());
    if (edits <= (word.size() + 2) / 3 || names.size() <= kMost) {
      // A name of the same length with a typo ranks above a long name that contains the word.
      ranked.emplace((3 * edits) + std::min<size_t>(misfit, 4), misfit, name);
    }
  }
  std::vector<std::string> near;
  for (auto best = ranked.begin(); best != ranked.end() && near.size() < kMost; ++best) {
    near.emplace_back(std::get<std::string_view>(*best));
  }
  return near;
}

}  // namespace pt2calls
