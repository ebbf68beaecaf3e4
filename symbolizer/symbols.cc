#include "symbolizer/symbols.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <optional>
#include <tuple>

// libiberty's header for these clashes with glibc's over basename().
extern "C" {
using DemangledPiece = void (*)(const char* text, size_t length, void* destination);
int rust_demangle_callback(const char* mangled, int options, DemangledPiece, void* destination);
int cplus_demangle_v3_callback(const char* mangled, int options, DemangledPiece, void* destination);
}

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

bool is_mangled(std::string_view name) { return name.starts_with("_Z") || name.starts_with("_R"); }

bool is_private(std::string_view name) {
  return name.starts_with(".L") || name.ends_with("$local") || name.starts_with("__GI_") ||
         name.find(".localalias") != std::string_view::npos;
}

std::string_view without_number(std::string_view name, char separator) {
  const size_t last = name.find_last_not_of("0123456789");
  return last + 1 < name.size() && last < name.size() && name[last] == separator
             ? name.substr(0, last)
             : name;
}

// libiberty leaves the escapes of characters beyond ASCII, such as $uf6$, as they are.
std::string with_rust_escapes_decoded(std::string text) {
  for (size_t at = 0; (at = text.find("$u", at)) != std::string::npos; ++at) {
    uint32_t code = 0;
    const auto [end, failure] = std::from_chars(&text[at + 2], text.data() + text.size(), code, 16);
    if (failure != std::errc{} || *end != '$' || code > 0x10ffff ||
        (code >= 0xd800 && code < 0xe000))
      continue;
    text.replace(at, end + 1 - &text[at],
                 std::filesystem::path(std::u32string(1, static_cast<char32_t>(code))).string());
  }
  return text;
}

// A mangled name can refer back to its own parts, so a few more bytes can double the length of the
// result. The only way to stop the demanglers is to throw from their callback. They keep their
// state on the stack, so nothing leaks.
std::optional<std::string> demangle_with(decltype(&rust_demangle_callback) demangler,
                                         const std::string& symbol, int options) {
  struct TooLong : std::exception {};
  const auto append = [](const char* piece, size_t length, void* destination) {
    if (static_cast<std::string*>(destination)->append(piece, length).size() > kLongestName)
      throw TooLong();
  };
  std::string name;
  try {
    if (demangler(symbol.c_str(), options, append, &name) == 0) return std::nullopt;
  } catch (const TooLong&) {
    constexpr std::string_view kMark = "...";
    name.resize(kLongestName - kMark.size());
    name += kMark;
  }
  return name;
}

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
    return std::tuple(is_private(alias.name), alias.is_label, !alias.is_exported,
                      leading_underscores(alias), alias.name.size(), alias.name);
  });
}

std::string_view ifunc_name(std::span<const Symbol> symbols, LinkAddress resolver) {
  const std::span<const Symbol> aliases = symbols_at(symbols, resolver);
  // Prefer strong names, or glibc's strchr and memcmp would be shown as index and bcmp.
  const auto best = std::ranges::min_element(aliases, {}, [](const Symbol& alias) {
    return std::tuple(!alias.is_ifunc, !alias.is_exported, leading_underscores(alias),
                      alias.is_weak, alias.name.size(), alias.name);
  });
  return best != aliases.end() && best->is_ifunc ? best->name : "";
}

std::string_view name_of_whole(std::string_view part) {
  const std::string_view name = without_number(part, '.');
  for (const std::string_view suffix : {".cold", ".warm", ".__part", ".eh"}) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return {};
}

const Symbol* whole_among(std::span<const Symbol* const> named, const Symbol& part) {
  const Symbol* whole = nullptr;
  for (const Symbol* symbol : named) {
    if (symbol->source_file == part.source_file) return symbol;
    // The linker lists the hidden symbols that it made local after all source files.
    if (whole == nullptr ||
        (whole->source_file != 0 &&
         (symbol->source_file == 0 || symbol->source_file > whole->source_file))) {
      whole = symbol;
    }
  }
  return whole;
}

bool are_folded(const Symbol& shown, const Symbol& other) {
  // C libraries give one function several names. All but one are weak, or reserved by underscores.
  const auto is_plain_name = [](const Symbol& symbol) {
    return is_mangled(symbol.name) || (!symbol.is_weak && !symbol.name.starts_with('_'));
  };
  return !other.is_label && !is_private(other.name) && is_plain_name(shown) &&
         is_plain_name(other) && other.name.find(shown.name) == std::string_view::npos;
}

std::string ocaml_name(std::string_view symbol) {
  constexpr std::string_view kPrefix = "caml";
  if (!symbol.starts_with(kPrefix) || symbol.size() == kPrefix.size() ||
      std::isupper(static_cast<unsigned char>(symbol[kPrefix.size()])) == 0)
    return "";
  std::string name(without_number(symbol.substr(kPrefix.size()), '_'));
  for (size_t at = 0; (at = name.find("__", at)) != std::string::npos;) name.replace(at, 2, ".");
  return name.find('.') == std::string::npos ? "" : name;
}

std::string demangle(std::string_view name) {
  constexpr int kWithParameters = 1;
  std::string text(name);
  // Without this test, a C function named `f` would be read as the type float.
  if (!is_mangled(name)) return text;
  // Rust's older names are also valid C++ ones, so try Rust first.
  if (std::optional<std::string> rust = demangle_with(rust_demangle_callback, text, 0))
    return with_rust_escapes_decoded(std::move(*rust));
  return demangle_with(cplus_demangle_v3_callback, text, kWithParameters).value_or(text);
}

}  // namespace pt2calls
