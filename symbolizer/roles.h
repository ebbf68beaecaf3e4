#pragma once

#include "model/code.h"
#include "symbolizer/elf_file.h"

namespace pt2calls {

// These look at instructions rather than names, so they also work in stripped and static programs.

Role role_by_first_bytes(const ElfFile& file, LinkAddress start);

// Whether `address` has the loop that catches a retpoline's speculation.
bool is_speculation_trap(const ElfFile& file, LinkAddress address);

// Whether `code`, which follows a system call, is a clone wrapper's: its child has a new stack.
bool starts_new_stack(Bytes code);

}  // namespace pt2calls
