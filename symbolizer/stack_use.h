#pragma once

#include <utility>
#include <vector>

#include "model/code.h"
#include "symbolizer/disassembler.h"

namespace pt2calls {

// What a function does to the stack pointer, going by its instructions.
struct StackUse {
  Role role = Role::kOrdinary;
  // Its returns and outgoing jumps, if it ever loads a stack pointer that is not derived from its
  // own.
  std::vector<std::pair<LinkAddress, StackExit>> exits;
};

// A quick look at the bytes. If this is false, read_stack_use() would find nothing.
bool may_use_stack_oddly(Bytes code, CodeWidth width);

StackUse read_stack_use(const ElfFile& file, LinkAddress start, LinkAddress end,
                        Disassembler& disassembler);

}  // namespace pt2calls
