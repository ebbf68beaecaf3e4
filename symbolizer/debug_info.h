#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "model/code.h"

namespace pt2calls {

// Some of the code that a DWARF entry describes.
struct CodeRange {
  LinkAddress start;
  LinkAddress end;
  Dwarf_Die die{};
};

std::vector<CodeRange> code_ranges_of(Dwarf_Die die);
// Null if there is none.
const CodeRange* range_around(LinkAddress address, const std::vector<CodeRange>& sorted);
// The attribute may be null.
std::optional<Dwarf_Word> number_of(Dwarf_Attribute* attribute);
std::optional<SourceLine> source_line(Dwarf_Die unit, Dwarf_Word file, Dwarf_Word line);

// A file's DWARF, and the address ranges of its units. Damaged or absent DWARF has no units.
class DebugInfo {
 public:
  explicit DebugInfo(const std::string& path);

  [[nodiscard]] bool empty() const { return units_.empty(); }
  [[nodiscard]] const CodeRange* unit_around(LinkAddress address) const {
    return range_around(address, units_);
  }
  [[nodiscard]] Bytes line_section() const;

 private:
  void unpack_zstd_sections();

  Descriptor file_;
  std::vector<std::unique_ptr<uint8_t[]>> unpacked_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, &elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, &dwarf_end};
  // Sorted by address. We build this because libdw's lookup needs .debug_aranges, which clang does
  // not write.
  std::vector<CodeRange> units_;
};

}  // namespace pt2calls
