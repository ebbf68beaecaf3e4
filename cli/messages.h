#pragma once

#include <string_view>

namespace pt2calls {

// Writes "pt2calls: TEXT" to standard error. Lines after the first are indented.
void tell(std::string_view text);

}  // namespace pt2calls
