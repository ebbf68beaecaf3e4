#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pt2calls {

// The function and its innermost scope: `vector::push_back`.
std::string short_name(std::string_view demangled);

// Ways to say more and more of a name, from its short one to one with a hash.
std::vector<std::string> abbreviations_of(std::string_view demangled);

// For each name its first abbreviation that no other name shares. Where none that fits a line
// does, the short name gets a hash of the whole, as in `vector::push_back#3fa2`.
std::vector<std::string> distinct_short_names(const std::vector<std::string_view>& demangled);

}  // namespace pt2calls
