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

// Exported, then fewest leading underscores, then shortest, then alphabetical.
const Symbol& preferred_alias(std::span<const Symbol> aliases);

// The name that callers use for what the IFUNC resolver at `resolver` chooses; may be empty.
std::string_view ifunc_name(std::span<const Symbol> symbols, LinkAddress resolver);

// The function that a symbol such as `f.cold` was split from, or null.
const Symbol* hot_part_of(std::span<const Symbol> symbols, const Symbol& cold);

// C++ and Rust names, the latter without their hash.
std::string demangle(std::string_view name);

}  // namespace pt2calls
