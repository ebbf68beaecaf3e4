#include "symbolizer/encoded_reader.h"

#include <dwarf.h>

namespace pt2calls {

uint64_t EncodedReader::number(uint8_t encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
      return pointer_size_ == 8 ? read<uint64_t>() : read<uint32_t>();
    case DW_EH_PE_uleb128:
      return uleb128();
    case DW_EH_PE_udata2:
      return read<uint16_t>();
    case DW_EH_PE_udata4:
      return read<uint32_t>();
    case DW_EH_PE_sleb128:
      return sleb128();
    case DW_EH_PE_sdata2:
      return read<int16_t>();
    case DW_EH_PE_sdata4:
      return read<int32_t>();
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return read<uint64_t>();
    default:
      throw ShortData();
  }
}

LinkAddress EncodedReader::pointer(uint8_t encoding) {
  const LinkAddress here = address_ + position();
  const uint64_t value = number(encoding);
  return value != 0 && (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : LinkAddress{value};
}

}  // namespace pt2calls
