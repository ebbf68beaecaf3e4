#include "symbolizer/ifunc_targets.h"

namespace pt2calls {

std::map<LinkAddress, std::string_view> ifunc_targets(const ElfFile& file,
                                                      std::span<const Symbol> symbols,
                                                      Disassembler& disassembler) {
  constexpr uint64_t kLargestResolver = 4096;
  constexpr size_t kAddressLoadSize = 7;  // lea disp32(%rip), %reg
  std::map<LinkAddress, std::string_view> targets;
  for (const Symbol& symbol : symbols) {
    if (!symbol.is_ifunc || symbol.name != ifunc_name(symbols, symbol.address)) continue;
    const LinkAddress end = symbol.address + std::min(symbol.size, kLargestResolver);
    for (const SweptInstruction& instruction : sweep(file, symbol.address, end)) {
      if (instruction.size != kAddressLoadSize || instruction.bytes[1] != 0x8d) continue;
      if (const auto target = disassembler.memory_address(instruction, {})) {
        std::string_view& name = targets[*target];
        if (name.empty() || symbol.name.size() < name.size()) name = symbol.name;
      }
    }
  }
  return targets;
}

}  // namespace pt2calls
