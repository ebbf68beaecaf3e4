#pragma once

#include <optional>
#include <vector>

#include "symbolizer/unwind_table.h"

namespace pt2calls {

// If the nameless unwind entry at `start` is a cold part, the start of its function.
std::optional<LinkAddress> hot_part_of(const ElfFile& file, const UnwindTable& table,
                                       LinkAddress start);

// The functions in code that has neither symbols nor unwind entries, in order. Whatever comes
// before the first belongs to the function before `start`.
std::vector<LinkAddress> find_function_starts(const ElfFile& file, LinkAddress start,
                                              LinkAddress end);

}  // namespace pt2calls
