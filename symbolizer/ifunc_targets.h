#pragma once

#include <map>
#include <span>

#include "symbolizer/disassembler.h"
#include "symbolizer/symbols.h"

namespace pt2calls {

// The addresses that each IFUNC resolver mentions, with the IFUNC's name. This names a stripped
// library's strlen even for callers that use no PLT stub.
std::map<LinkAddress, std::string_view> ifunc_targets(const ElfFile& file,
                                                      std::span<const Symbol> symbols,
                                                      Disassembler& disassembler);

}  // namespace pt2calls
