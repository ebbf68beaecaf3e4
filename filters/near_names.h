#pragma once

#include <set>
#include <string>
#include <vector>

namespace pt2calls {

// Up to three of `names` that `word` may have been meant for, the likeliest first. Where there are
// no more than that, all.
std::vector<std::string> near_names(std::string word, const std::set<std::string>& names);

}  // namespace pt2calls
