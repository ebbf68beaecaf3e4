#pragma once

#include <set>
#include <string>
#include <vector>

namespace pt2calls {

// Returns up to three of `names` that `word` may be a misspelling of, the likeliest first. If there
// are at most three names, it returns them all.
std::vector<std::string> near_names(std::string word, const std::set<std::string>& names);

}  // namespace pt2calls
