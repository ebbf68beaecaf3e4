#include "symbolizer/line_table.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <zstd.h>

#include <algorithm>
#include <string>

namespace pt2calls {

LineTable::LineTable(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC), path) {
  if (!file_.is_open()) return;
  elf_.reset(elf_begin(file_.fd(), ELF_C_READ_MMAP_PRIVATE, nullptr));
  unpack_zstd_sections();
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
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

// libelf unpacks these itself only from version 0.189 on.
void LineTable::unpack_zstd_sections() {
  constexpr GElf_Word kZstd = 2;
  constexpr size_t kHighestRatio = 1000;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header;
    GElf_Chdr packing;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_COMPRESSED) == 0 ||
        gelf_getchdr(section, &packing) == nullptr || packing.ch_type != kZstd)
      continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    if (packing.ch_size / kHighestRatio > data->d_size) continue;
    const size_t skipped = gelf_fsize(elf_.get(), ELF_T_CHDR, 1, EV_CURRENT);
    // It is not filled, so a size that is damaged costs no memory.
    const std::span bytes(
        unpacked_.emplace_back(std::make_unique_for_overwrite<uint8_t[]>(packing.ch_size)).get(),
        packing.ch_size);
    if (ZSTD_decompress(bytes.data(), bytes.size(), static_cast<char*>(data->d_buf) + skipped,
                        data->d_size - skipped) != bytes.size())
      continue;
    data->d_buf = bytes.data();
    data->d_type = ELF_T_BYTE;
    header.sh_size = data->d_size = bytes.size();
    header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
    gelf_update_shdr(section, &header);
  }
}

// By now libdw has unpacked it.
Bytes LineTable::line_section() const {
  size_t names = 0;
  elf_getshdrstrndx(elf_.get(), &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header;
    const char* name = gelf_getshdr(section, &header) == nullptr
                           ? nullptr
                           : elf_strptr(elf_.get(), names, header.sh_name);
    if (name == nullptr || !std::string_view(name).ends_with("debug_line")) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data != nullptr && data->d_buf != nullptr)
      return {static_cast<const uint8_t*>(data->d_buf), data->d_size};
  }
  return {};
}

const std::vector<LineRow>& LineTable::rows_of(Dwarf_Die& unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word offset = ~Dwarf_Word{0};
  dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset);
  const auto [rows, is_new] = rows_.try_emplace(offset);
  if (is_new) rows->second = run_line_program(line_section(), offset);
  return rows->second;
}

std::optional<SourceLine> LineTable::line_at(LinkAddress address, Row which,
                                             LinkAddress function_start) {
  const auto after = std::ranges::upper_bound(ranges_, address, {}, &UnitRange::start);
  if (after == ranges_.begin() || std::prev(after)->end <= address) return std::nullopt;
  Dwarf_Die& unit = std::prev(after)->unit;
  const std::vector<LineRow>& rows = rows_of(unit);
  const auto [first, last] = std::ranges::equal_range(rows, address, {}, &LineRow::address);
  if (last == rows.begin()) return std::nullopt;
  auto row = std::prev(last);
  // The function before may end with a row at this address, but that is no statement.
  if (which == Row::kFirst && first != last)
    row = std::ranges::find(first, row, true, &LineRow::is_statement);
  Dwarf_Files* files = nullptr;
  if (row->line == 0 || row->address < function_start ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
    return std::nullopt;
  const char* path = dwarf_filesrc(files, row->file, nullptr, nullptr);
  if (path == nullptr) return std::nullopt;
  return SourceLine{path, row->line};
}

}  // namespace pt2calls
