#pragma once

#include <algorithm>

#include "symbolizer/elf_file.h"
#include "symbolizer/instruction.h"

namespace pt2calls {

struct SweptInstruction : Instruction {
  LinkAddress address;
  Bytes bytes;

  [[nodiscard]] LinkAddress end() const { return address + size; }
  [[nodiscard]] LinkAddress target() const { return target_from(address); }
  [[nodiscard]] bool is(std::string_view encoding) const { return as_text(bytes) == encoding; }
  // A no-op, or what linkers fill the space between functions with.
  [[nodiscard]] bool is_padding() const;
  [[nodiscard]] bool can_fall_through() const;
};

// The instructions from `start` to `end`, one after another. A bad byte counts as one.
std::vector<SweptInstruction> sweep(const ElfFile& file, LinkAddress start, LinkAddress end);

}  // namespace pt2calls
