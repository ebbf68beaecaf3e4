#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pt2calls {

// The function and its innermost scope: `vector::push_back`.
std::string short_name(std::string_view demangled);

// Spellings of a name in increasing detail, from its short name to its full one. The last is the
// short name with a hash.
std::vector<std::string> abbreviations_of(std::string_view demangled);

// Gives each name its first abbreviation that no other name shares. If none is both unique and
// short enough, it uses the short name and a hash of the whole, as in `vector::push_back#3fa2`.
std::vector<std::string> distinct_short_names(const std::vector<std::string_view>& demangled);

}  // namespace pt2calls
