#pragma once

#include <string>
#include <vector>

#include "recorder/host.h"

namespace pt2calls {

// The pages of each CPU's buffer for the hits of breakpoints, without its header page.
inline constexpr uint64_t kHitPages = 16;

// `perf record` with all options but the process to trace. Throws Error if the host cannot do it.
std::vector<std::string> perf_command_for(const RecordRequest& request, const Host& host);

}  // namespace pt2calls
