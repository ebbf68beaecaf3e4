#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pt2calls {

// The patterns in an option's value: a list, split at the commas outside brackets, or @FILE with
// one on each line. Throws an Error that names `option` if there is none.
std::vector<std::string> patterns_in(std::string_view value, std::string_view option);

}  // namespace pt2calls
