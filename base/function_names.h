#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace pt2calls {

// Removes the suffix that a compiler gives to a cloned or split function, such as ".isra.0".
std::string_view without_clone_suffix(std::string_view name);

// The ways in which a user may write a demangled name: whole; without return type, parameters and
// the compiler's suffix; and also without template arguments and ABI tags.
std::array<std::string, 3> spellings_of(std::string_view name);

bool is_name_of(std::string_view word, std::string_view name);

// The length of "operator" at `at`, or 0 if it is not there. A following symbol is included if it
// could be mistaken for a bracket, as in `operator<`.
size_t operator_length(std::string_view text, size_t at);

// Splits at the separators that lie in no brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view text,
                                                     std::string_view separator);

}  // namespace pt2calls
