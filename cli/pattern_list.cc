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

std::vector<std::string> split_outside_brackets(std::string_view list) {
  std::vector<std::string> parts;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < list.size(); ++at) {
    if (const size_t length = operator_length(list, at); length > 0) {
      at += length - 1;
    } else if (std::string_view("<([{").find(list[at]) != std::string_view::npos) {
      ++depth;
    } else if (std::string_view(">)]}").find(list[at]) != std::string_view::npos) {
      depth = std::max(depth - 1, 0);
    } else if (list[at] == ',' && depth == 0) {
      parts.emplace_back(list.substr(start, at - start));
      start = at + 1;
    }
  }
  parts.emplace_back(list.substr(start));
  return parts;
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
  const bool is_file = value.size() > 1 && value.starts_with('@');
  std::vector<std::string> patterns;
  for (const std::string& part :
       is_file ? lines_of_text_file(std::string(value.substr(1))) : split_outside_brackets(value)) {
    std::string pattern(without_blanks(is_file ? without_comment(part) : part));
    if (!pattern.empty()) patterns.push_back(std::move(pattern));
  }
  if (patterns.empty()) throw Error("{} '{}': this holds no name or pattern", option, value);
  return patterns;
}

}  // namespace pt2calls
