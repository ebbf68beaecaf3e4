#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "symbolizer/elf_file.h"

namespace pt2calls {

// One FDE of .eh_frame.
struct UnwindEntry {
  LinkAddress start;
  LinkAddress end;
  LinkAddress exception_table;  // Zero if it has none.
  // The start of the entry before it in the section. A cold part's entry follows its function's.
  LinkAddress previous;
};

// A range of instructions from which exceptions land at `pad`.
struct GuardedRange {
  LinkAddress start;
  LinkAddress end;
  LinkAddress pad;
};

// What .eh_frame and the exception tables say. They survive strip.
class UnwindTable {
 public:
  explicit UnwindTable(const ElfFile& file);

  [[nodiscard]] const std::vector<UnwindEntry>& entries() const { return entries_; }  // Sorted.
  [[nodiscard]] const UnwindEntry* entry_at(LinkAddress address) const;

  // Whether more than a return address is on the stack already at this instruction.
  [[nodiscard]] bool is_inside_frame(LinkAddress address) const;
  // The landing pads that lie in another part of their function than the calls that they guard.
  [[nodiscard]] std::set<LinkAddress> distant_pads() const;
  [[nodiscard]] std::vector<GuardedRange> guarded_ranges(const UnwindEntry& entry) const;

 private:
  const ElfFile& file_;
  std::vector<UnwindEntry> entries_;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> frames_;
};

}  // namespace pt2calls
