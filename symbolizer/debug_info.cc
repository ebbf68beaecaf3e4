#include "symbolizer/debug_info.h"

#include <dwarf.h>
#include <elfutils/version.h>
#include <fcntl.h>
#include <gelf.h>
#include <zstd.h>

#include <algorithm>

namespace pt2calls {

DebugInfo::DebugInfo(const std::string& path)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC), path) {
  if (!file_.is_open()) return;
  elf_.reset(elf_begin(file_.fd(), ELF_C_READ_MMAP_PRIVATE, nullptr));
  // Later versions of libdw decompress zstd themselves, and ignore sections that we decompress.
  if constexpr (_ELFUTILS_VERSION < 189) unpack_zstd_sections();
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_ &&
         dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    if (die.addr != nullptr) std::ranges::copy(code_ranges_of(die), std::back_inserter(units_));
  }
  std::ranges::stable_sort(units_, {}, &CodeRange::start);
}

void DebugInfo::unpack_zstd_sections() {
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
    // The buffer is left uninitialized, so that a corrupt size does not commit any memory.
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

// libdw has already decompressed the section, if it was compressed.
Bytes DebugInfo::line_section() const {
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

std::vector<CodeRange> code_ranges_of(Dwarf_Die die) {
  std::vector<CodeRange> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    // Linkers move discarded code to address 0.
    if (start != 0 && start < end) ranges.push_back({{start}, {end}, die});
  }
  return ranges;
}

const CodeRange* range_around(LinkAddress address, const std::vector<CodeRange>& sorted) {
  const auto after = std::ranges::upper_bound(sorted, address, {}, &CodeRange::start);
  return after == sorted.begin() || std::prev(after)->end <= address ? nullptr : &*std::prev(after);
}

std::optional<Dwarf_Word> number_of(Dwarf_Attribute* attribute) {
  Dwarf_Word number = 0;
  return dwarf_formudata(attribute, &number) == 0 ? std::optional(number) : std::nullopt;
}

std::optional<SourceLine> source_line(Dwarf_Die unit, Dwarf_Word file, Dwarf_Word line) {
  Dwarf_Files* files = nullptr;
  if (line == 0 || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return std::nullopt;
  const char* path = dwarf_filesrc(files, file, nullptr, nullptr);
  if (path == nullptr) return std::nullopt;
  Dwarf_Attribute attribute;
  const char* const folder =
      dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
  return SourceLine{path, static_cast<uint32_t>(line), folder == nullptr ? "" : folder};
}

}  // namespace pt2calls
