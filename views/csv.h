#pragma once

#include <string>
#include <string_view>

namespace pt2calls {

// Quoted if need be, and never something that a spreadsheet would take for a formula.
std::string csv_field(std::string_view text);

}  // namespace pt2calls
