#pragma once

#include <array>
#include <string>

#include "sideband/recording.h"
#include "symbolizer/search_plan.h"

namespace pt2calls {

// What `perf record --kcore` puts beside its data.
inline constexpr std::string_view kKcoreFolder = "kcore_dir";
inline constexpr std::array<std::string_view, 3> kKcoreFiles{"kcore", "kallsyms", "modules"};

// Adds the kernel's code and names from `plan.kcore_folder`, and turns on decoding of the kernel.
// Throws Error if the kernel was not traced or its code was not saved.
void add_kernel(Recording& recording, SearchPlan& plan);

}  // namespace pt2calls
