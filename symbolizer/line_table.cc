#include "symbolizer/line_table.h"

#include <fcntl.h>

#include <algorithm>
#include <ranges>
#include <string>

namespace pt2calls {

LineTable::LineTable(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC), path) {
  if (file_.is_open()) dwarf_.reset(dwarf_begin(file_.fd(), DWARF_C_READ));
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_ &&
         dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0;
         die.addr != nullptr && (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
      // Linkers move discarded code to address 0.
      if (start != 0) ranges_.push_back({{start}, {end}, die});
    }
  }
  std::ranges::stable_sort(ranges_, {}, &UnitRange::start);
}

std::optional<SourceLine> LineTable::line_at(LinkAddress address, Row which) {
  const auto after = std::ranges::upper_bound(ranges_, address, {}, &UnitRange::start);
  if (after == ranges_.begin() || std::prev(after)->end <= address) return std::nullopt;
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&std::prev(after)->unit, &lines, &count) != 0) return std::nullopt;

  const auto address_of = [&](size_t index) {
    Dwarf_Addr value = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines, index), &value);
    return LinkAddress{value};
  };
  const auto ends_sequence = [&](size_t index) {
    bool ends = true;
    dwarf_lineendsequence(dwarf_onesrcline(lines, index), &ends);
    return ends;
  };

  const auto indexes = std::views::iota(size_t{0}, count);
  auto index = static_cast<size_t>(std::ranges::lower_bound(indexes, address, {}, address_of) -
                                   indexes.begin());
  while (index < count && address_of(index) == address &&
         (ends_sequence(index) || which == Row::kLast))
    ++index;
  if (index == count || address_of(index) != address) --index;
  if (index >= count || ends_sequence(index)) return std::nullopt;

  Dwarf_Line* row = dwarf_onesrcline(lines, index);
  const char* path = dwarf_linesrc(row, nullptr, nullptr);
  int number = 0;
  if (path == nullptr || dwarf_lineno(row, &number) != 0 || number <= 0) return std::nullopt;
  return SourceLine{path, static_cast<uint32_t>(number)};
}

}  // namespace pt2calls
