#include "symbolizer/line_table.h"

#include <dwarf.h>

#include <algorithm>

namespace pt2calls {

const std::vector<LineRow>& LineTable::rows_of(Dwarf_Die unit) {
  Dwarf_Attribute attribute;
  const Dwarf_Word offset =
      number_of(dwarf_attr(&unit, DW_AT_stmt_list, &attribute)).value_or(~Dwarf_Word{0});
  const auto [rows, is_new] = rows_.try_emplace(offset);
  if (is_new) rows->second = run_line_program(debug_info_.line_section(), offset);
  return rows->second;
}

std::optional<SourceLine> LineTable::line_at(LinkAddress address, Row which,
                                             LinkAddress function_start) {
  const CodeRange* const unit = debug_info_.unit_around(address);
  if (unit == nullptr) return std::nullopt;
  const std::vector<LineRow>& rows = rows_of(unit->die);
  const auto [first, last] = std::ranges::equal_range(rows, address, {}, &LineRow::address);
  if (last == rows.begin()) return std::nullopt;
  auto row = std::prev(last);
  // The function before may end with a row at this address, but that is no statement.
  if (which == Row::kFirst && first != last)
    row = std::ranges::find(first, row, true, &LineRow::is_statement);
  if (row->address < function_start) return std::nullopt;
  return source_line(unit->die, row->file, row->line);
}

}  // namespace pt2calls
