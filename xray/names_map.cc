#include "xray/names_map.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace pt2calls {
namespace {

constexpr uint64_t kTextAddress = 0x1000;

enum SectionIndex : uint8_t { kNull, kText, kSleds, kSymbols, kStrings, kSectionCount };

// The oldest form of entry, whose addresses are absolute.
struct MapSled {
  uint64_t address = 0;
  uint64_t function = 0;
  std::array<uint8_t, 16> kind_and_version{};
};

class MapBuilder {
 public:
  explicit MapBuilder(std::span<const NamedFunction> functions) : text_size_(functions.size()) {
    symbols_ += raw_bytes(Elf64_Sym{});
    uint64_t address = kTextAddress;
    const std::string* module = nullptr;
    for (const NamedFunction& function : functions) {
      // llvm-xray shows the file symbol before a local one as that function's location.
      if (module == nullptr || *module != function.module) {
        module = &function.module;
        add_symbol(*module, STT_FILE, SHN_ABS, 0);
      }
      add_symbol(function.name, STT_FUNC, kText, address);
      sleds_ += raw_bytes(MapSled{address, address});
      ++address;
    }
  }

  void write(OutputFile& out) {
    std::array<Elf64_Shdr, kSectionCount> sections{};
    sections[kText] = {.sh_name = add_string(".text"),
                       .sh_type = SHT_NOBITS,
                       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                       .sh_addr = kTextAddress,
                       .sh_size = text_size_};
    sections[kSleds] = {.sh_name = add_string("xray_instr_map"), .sh_type = SHT_PROGBITS};
    sections[kSymbols] = {.sh_name = add_string(".symtab"),
                          .sh_type = SHT_SYMTAB,
                          .sh_link = kStrings,
                          .sh_info = static_cast<uint32_t>(symbols_.size() / sizeof(Elf64_Sym)),
                          .sh_addralign = 8,
                          .sh_entsize = sizeof(Elf64_Sym)};
    sections[kStrings] = {.sh_name = add_string(".strtab"), .sh_type = SHT_STRTAB};
    uint64_t offset = sizeof(Elf64_Ehdr) + sizeof sections;
    for (const auto& [index, size] :
         {std::pair(kSleds, sleds_.size()), std::pair(kSymbols, symbols_.size()),
          std::pair(kStrings, strings_.size())}) {
      sections[index].sh_offset = offset;
      sections[index].sh_size = size;
      offset += size;
    }
    out.write(raw_bytes(Elf64_Ehdr{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof(Elf64_Ehdr),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = kSectionCount,
        .e_shstrndx = kStrings}));
    out.write(raw_bytes(sections));
    out.write(sleds_);
    out.write(symbols_);
    out.write(strings_);
  }

 private:
  uint32_t add_string(std::string_view text) {
    const auto offset = static_cast<uint32_t>(strings_.size());
    strings_.append(text).push_back('\0');
    return offset;
  }

  void add_symbol(std::string_view name, uint8_t type, uint16_t section, uint64_t address) {
    symbols_ += raw_bytes(Elf64_Sym{.st_name = add_string(name_for_xray(name)),
                                    .st_info = type,  // The binding is STB_LOCAL, which is 0.
                                    .st_shndx = section,
                                    .st_value = address,
                                    .st_size = type == STT_FUNC ? 1U : 0U});
  }

  uint64_t text_size_;
  std::string sleds_;
  std::string symbols_;
  std::string strings_{'\0'};
};

}  // namespace

std::string name_for_xray(std::string_view name) {
  std::string safe = printable(name);
  std::ranges::replace(safe, '"', '\'');
  std::ranges::replace(safe, '\\', '/');
  return safe;
}

void write_names_map(std::span<const NamedFunction> functions, OutputFile& out) {
  MapBuilder(functions).write(out);
}

}  // namespace pt2calls
