#pragma once

#include <vector>

#include "symbolizer/elf_file.h"

namespace pt2calls {

// The ELF file of symbols that Fedora and RHEL keep in .gnu_debugdata. It is empty if there is
// none. Throws Error if it is damaged.
std::vector<uint8_t> unpack_mini_debug_info(const ElfFile& file);

}  // namespace pt2calls
