#include "browser/query.h"

#include <algorithm>
#include <charconv>

namespace pt2calls::browser {

const std::string& Query::text(const std::string& name) const {
  if (parameters_.count(name) != 1) throw BadRequest("give '{}' once", name);
  return parameters_.find(name)->second;
}

uint64_t Query::parse_number(std::string_view text, std::string_view name, uint64_t least,
                             uint64_t most) {
  uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc{} || end != text.end() || number < least || number > most)
    throw BadRequest("'{}' must be a whole number from {} to {}", name, least, most);
  return number;
}

std::vector<std::string_view> Query::split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

}  // namespace pt2calls::browser
