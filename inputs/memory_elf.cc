#include "inputs/memory_elf.h"

#include <elf.h>

#include <array>
#include <utility>

namespace pt2calls {
namespace {

enum Section : uint8_t { kNullSection, kText, kSymbols, kStrings, kSections };

}  // namespace

std::string make_elf(Bytes code, LinkAddress start, CodeWidth width,
                     std::span<const NamedRange> functions) {
  std::string strings(1, '\0');
  const auto add_string = [&](const std::string& text) {
    const auto offset = static_cast<uint32_t>(strings.size());
    strings.append(text.c_str(), text.size() + 1);
    return offset;
  };
  std::string file(kMadeCodeOffset.value, '\0');
  file += as_text(code);
  const auto align = [&] {
    file.resize((file.size() + 7) / 8 * 8);
    return file.size();
  };

  std::array<Elf64_Shdr, kSections> sections{};
  sections[kText] = {.sh_name = add_string(".text"),
                     .sh_type = SHT_PROGBITS,
                     .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                     .sh_addr = start.value,
                     .sh_offset = kMadeCodeOffset.value,
                     .sh_size = code.size()};
  sections[kSymbols] = {.sh_name = add_string(".symtab"),
                        .sh_type = SHT_SYMTAB,
                        .sh_offset = align(),
                        .sh_size = (functions.size() + 1) * sizeof(Elf64_Sym),
                        .sh_link = kStrings,
                        .sh_info = 1,
                        .sh_entsize = sizeof(Elf64_Sym)};
  file += raw_bytes(Elf64_Sym{});
  for (const NamedRange& function : functions) {
    file += raw_bytes(Elf64_Sym{.st_name = add_string(function.name),
                                .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                .st_shndx = kText,
                                .st_value = function.start.value,
                                .st_size = function.size});
  }
  sections[kStrings] = {.sh_name = add_string(".strtab"),
                        .sh_type = SHT_STRTAB,
                        .sh_offset = file.size(),
                        .sh_size = strings.size()};
  file += strings;

  // The ELF class is always 64-bit. The machine field tells the width of the code.
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = static_cast<Elf64_Half>(width == CodeWidth::k64Bit ? EM_X86_64 : EM_386),
      .e_version = EV_CURRENT,
      .e_entry = ~uint64_t{0},
      .e_phoff = sizeof header,
      .e_shoff = align(),
      .e_ehsize = sizeof header,
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = 1,
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = kSections,
      .e_shstrndx = kStrings};
  const Elf64_Phdr segment{.p_type = PT_LOAD,
                           .p_flags = PF_R | PF_X,
                           .p_offset = kMadeCodeOffset.value,
                           .p_vaddr = start.value,
                           .p_filesz = code.size(),
                           .p_memsz = code.size()};
  file += raw_bytes(sections);
  file.replace(0, sizeof header, raw_bytes(header));
  return std::move(file.replace(sizeof header, sizeof segment, raw_bytes(segment)));
}

}  // namespace pt2calls
