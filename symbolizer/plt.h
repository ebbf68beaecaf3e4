#pragma once

#include <map>
#include <optional>
#include <span>

#include "symbolizer/disassembler.h"
#include "symbolizer/symbols.h"

namespace pt2calls {

bool is_plt(const ElfSection& section);

// Tells the pieces of a PLT apart by what they do. A stub leaves through a slot that a relocation
// fills; any other piece is on the way to the lazy resolver.
class PltReader {
 public:
  PltReader(const ElfFile& file, std::span<const Symbol> symbols);

  // The mangled name of what the piece leads to, which may be empty; nothing if it is no stub.
  std::optional<std::string_view> stub_target(LinkAddress start, LinkAddress end,
                                              Disassembler& disassembler) const;

 private:
  void add_relocations(const ElfSection& section, std::span<const Symbol> symbols);

  const ElfFile& file_;
  LinkAddress got_;
  std::map<LinkAddress, std::string_view> slots_;
};

// Where each piece of a PLT section starts: after a jump and its padding.
std::vector<LinkAddress> plt_piece_starts(const ElfFile& file, const ElfSection& section);

}  // namespace pt2calls
