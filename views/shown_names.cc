#include "views/shown_names.h"

#include "base/short_names.h"
#include "base/text.h"

namespace pt2calls {

ShownNames::ShownNames(const std::vector<FunctionId>& functions, const CodeTables& code,
                       NameLength length) {
  std::vector<std::string_view> full;
  full.reserve(functions.size());
  for (const FunctionId function : functions)
    full.emplace_back(code.functions[function].shown_name());
  const std::vector<std::string> names = length == NameLength::kShort
                                             ? distinct_short_names(full)
                                             : std::vector<std::string>(full.begin(), full.end());
  for (size_t i = 0; i < functions.size(); ++i) names_[functions[i]] = printable(names[i]);
}

}  // namespace pt2calls
