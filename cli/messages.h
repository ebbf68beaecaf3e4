#pragma once

#include <exception>
#include <string_view>

namespace pt2calls {

// Writes "pt2calls: TEXT" to standard error. Lines after the first are indented.
void tell(std::string_view text);
// Says why a command failed, in the user's terms even if a library threw the exception.
void tell_failure(const std::exception& error);

}  // namespace pt2calls
