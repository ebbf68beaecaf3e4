#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "symbolizer/elf_file.h"

namespace pt2calls {

// A name for an address in code. The text lives in its ElfFile.
struct Symbol {
  LinkAddress address;
  uint64_t size = 0;
  std::string_view name;     // Mangled, without a version suffix.
  uint32_t source_file = 0;  // Tells local symbols of one name apart; 0 for the others.
  bool is_exported = false;
  bool is_weak = false;
  bool is_ifunc = false;  // The address is that of a resolver, which chooses the named function.
  bool is_label = false;  // Has no type: may be a function in assembly, or a place within one.
};

// From .symtab and .dynsym of `file` and of its debug file, if any. Sorted by address.
std::vector<Symbol> read_symbols(const ElfFile& file, const ElfFile* debug_file);

// The symbols at one address.
std::span<const Symbol> symbols_at(std::span<const Symbol> symbols, LinkAddress address);

// Chooses the name to show. It prefers one that is not compiler-internal, then a typed symbol, an
// exported one, the fewest leading underscores, the shortest, and last the alphabetical order.
const Symbol& preferred_alias(std::span<const Symbol> aliases);

// The name that callers use for what the IFUNC resolver at `resolver` chooses; may be empty.
std::string_view ifunc_name(std::span<const Symbol> symbols, LinkAddress resolver);

// For a symbol such as `f.cold`, the name of the function that it was split from. Otherwise empty.
std::string_view name_of_whole(std::string_view part);
// Of the symbols with that name, the one that `part` belongs to, or null.
const Symbol* whole_among(std::span<const Symbol* const> named, const Symbol& part);

// Whether two symbols at one address are two functions of the source, and not one with two names.
bool are_folded(const Symbol& shown, const Symbol& other);

// `Module.function` for an OCaml symbol, and empty for any other.
std::string ocaml_name(std::string_view symbol);

inline constexpr size_t kLongestName = 65'536;

// C++ and Rust names, the latter without their hash. One that is longer than kLongestName is cut to
// that length, and ends in "...".
std::string demangle(std::string_view name);

}  // namespace pt2calls
