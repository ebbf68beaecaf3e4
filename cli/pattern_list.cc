#include "cli/pattern_list.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/function_names.h"
#include "base/text_file.h"

namespace pt2calls {
namespace {

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// A # within a word belongs to the name, as in {lambda()#1}.
std::string without_comment(const std::string& line) {
  for (size_t at = line.find('#'); at != std::string::npos; at = line.find('#', at + 1)) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

}  // namespace

std::vector<std::string> patterns_in(std::string_view value, std::string_view option) {
  std::vector<std::string> patterns;
  const auto add = [&](std::string_view part) {
    if (!without_blanks(part).empty()) patterns.emplace_back(without_blanks(part));
  };
  if (value.size() > 1 && value.starts_with('@')) {
    for (const std::string& line : lines_of_text_file(std::string(value.substr(1))))
      add(without_comment(line));
  } else {
    std::ranges::for_each(split_outside_brackets(value, ","), add);
  }
  if (patterns.empty()) throw Error("{} '{}': this holds no name or pattern", option, value);
  return patterns;
}

}  // namespace pt2calls
