#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "model/code.h"
#include "symbolizer/line_program.h"

namespace pt2calls {

// A file's DWARF line tables, each read when first needed. What is damaged or absent has no lines.
class LineTable {
 public:
  explicit LineTable(const std::string& path);

  // Of several rows for one address, the first is a function's own and the last the instruction's.
  enum class Row : uint8_t { kFirst, kLast };

  // Rows before `function_start` are those of another function, and give no line.
  std::optional<SourceLine> line_at(LinkAddress address, Row which, LinkAddress function_start);

 private:
  struct UnitRange {
    LinkAddress start;
    LinkAddress end;
    Dwarf_Die unit;
  };

  void unpack_zstd_sections();
  [[nodiscard]] Bytes line_section() const;
  const std::vector<LineRow>& rows_of(Dwarf_Die& unit);

  Descriptor file_;
  std::vector<std::unique_ptr<uint8_t[]>> unpacked_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, &elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, &dwarf_end};
  // Sorted. clang writes no .debug_aranges, which libdw would need.
  std::vector<UnitRange> ranges_;
  std::map<Dwarf_Word, std::vector<LineRow>> rows_;  // By their program's offset.
};

}  // namespace pt2calls
