#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "model/code.h"

namespace pt2calls {

// A file's DWARF line tables, each read when first needed. What is damaged or absent has no lines.
class LineTable {
 public:
  explicit LineTable(const std::string& path);

  // Of several rows for one address, the first is a function's own and the last the instruction's.
  enum class Row : uint8_t { kFirst, kLast };

  std::optional<SourceLine> line_at(LinkAddress address, Row which);

 private:
  struct UnitRange {
    LinkAddress start;
    LinkAddress end;
    Dwarf_Die unit;
  };

  Descriptor file_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, &dwarf_end};
  std::vector<UnitRange>
      ranges_;  // Sorted. clang writes no .debug_aranges, which libdw would need.
};

}  // namespace pt2calls
