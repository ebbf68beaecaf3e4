#pragma once

#include <string>

#include "base/bytes.h"

namespace pt2calls {

// The 64-bit vdso that the running kernel gives every process; empty if it gives none.
Bytes running_vdso();

std::string running_kernel_release();

}  // namespace pt2calls
