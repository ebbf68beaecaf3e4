#include "symbolizer/symbols.h"

#include <cxxabi.h>

#include <algorithm>
#include <tuple>

// libiberty's header for this clashes with glibc's over basename().
extern "C" char* rust_demangle(const char* mangled, int options);

namespace pt2calls {
namespace {

bool is_in_code(const ElfFile& file, const GElf_Sym& symbol) {
  if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx > file.sections().size()) return false;
  const ElfSection& section = file.sections()[symbol.st_shndx - 1];
  return section.is_code() && LinkAddress{symbol.st_value} < section.end();
}

void add_table(const ElfFile& file, const ElfSection& table, std::vector<Symbol>& symbols) {
  Elf_Data* data = table.data();
  uint32_t source_file = 1;
  GElf_Sym entry;
  for (int i = 0; gelf_getsym(data, i, &entry) != nullptr; ++i) {
    const unsigned type = GELF_ST_TYPE(entry.st_info);
    const unsigned binding = GELF_ST_BIND(entry.st_info);
    if (type == STT_FILE) ++source_file;
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) continue;
    const char* text = elf_strptr(file.handle(), table.header.sh_link, entry.st_name);
    if (text == nullptr || !is_in_code(file, entry)) continue;
    std::string_view name = text;
    name = name.substr(0, name.find('@'));
    if (name.empty()) continue;
    symbols.push_back({
        .address = {entry.st_value},
        .size = entry.st_size,
        .name = name,
        .source_file = binding == STB_LOCAL ? source_file : 0,
        .is_exported = binding != STB_LOCAL && GELF_ST_VISIBILITY(entry.st_other) != STV_HIDDEN,
        .is_weak = binding == STB_WEAK,
        .is_ifunc = type == STT_GNU_IFUNC,
        .is_label = type == STT_NOTYPE,
    });
  }
}

size_t leading_underscores(const Symbol& symbol) { return symbol.name.find_first_not_of('_'); }

}  // namespace

std::vector<Symbol> read_symbols(const ElfFile& file, const ElfFile* debug_file) {
  std::vector<Symbol> symbols;
  for (const ElfFile* source : {&file, debug_file}) {
    if (source == nullptr) continue;
    for (const ElfSection& section : source->sections()) {
      if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM) {
        add_table(*source, section, symbols);
      }
    }
  }
  std::ranges::stable_sort(symbols, {}, &Symbol::address);
  return symbols;
}

std::span<const Symbol> symbols_at(std::span<const Symbol> symbols, LinkAddress address) {
  const auto found = std::ranges::equal_range(symbols, address, {}, &Symbol::address);
  return {found.begin(), found.end()};
}

const Symbol& preferred_alias(std::span<const Symbol> aliases) {
  return *std::ranges::min_element(aliases, {}, [](const Symbol& alias) {
    return std::tuple(alias.is_label, !alias.is_exported, leading_underscores(alias),
                      alias.name.size(), alias.name);
  });
}

std::string_view ifunc_name(std::span<const Symbol> symbols, LinkAddress resolver) {
  const std::span<const Symbol> aliases = symbols_at(symbols, resolver);
  // Weak names come late, or glibc's strchr and memcmp would read index and bcmp.
  const auto best = std::ranges::min_element(aliases, {}, [](const Symbol& alias) {
    return std::tuple(!alias.is_ifunc, !alias.is_exported, leading_underscores(alias),
                      alias.is_weak, alias.name.size(), alias.name);
  });
  return best != aliases.end() && best->is_ifunc ? best->name : "";
}

const Symbol* hot_part_of(std::span<const Symbol> symbols, const Symbol& cold) {
  constexpr std::string_view kSuffix = ".cold";
  const size_t suffix = cold.name.rfind(kSuffix);
  if (suffix == std::string_view::npos ||
      cold.name.find_first_not_of(".0123456789", suffix + kSuffix.size()) !=
          std::string_view::npos) {
    return nullptr;
  }
  const Symbol* hot = nullptr;
  for (const Symbol& symbol : symbols) {
    if (symbol.name != cold.name.substr(0, suffix)) continue;
    if (symbol.source_file == cold.source_file) return &symbol;
    // The linker lists the hidden symbols that it made local after all source files.
    if (hot == nullptr || (hot->source_file != 0 &&
                           (symbol.source_file == 0 || symbol.source_file > hot->source_file))) {
      hot = &symbol;
    }
  }
  return hot;
}

std::string demangle(std::string_view name) {
  using Text = std::unique_ptr<char, decltype(&free)>;
  std::string text(name);
  // Without this test, a C function named `f` would be read as the type float.
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return text;
  // Rust's older names are also valid C++ ones, so it goes first.
  Text plain(rust_demangle(text.c_str(), 0), &free);
  if (!plain) plain.reset(abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr));
  return plain ? plain.get() : text;
}

}  // namespace pt2calls
