#pragma once

#include "base/byte_reader.h"
#include "model/units.h"

namespace pt2calls {

// Reads the DW_EH_PE pointer encodings of .eh_frame and the exception tables.
class EncodedReader : public ByteReader {
 public:
  // `address` is where the first byte of `data` is linked.
  EncodedReader(Bytes data, LinkAddress address, size_t pointer_size)
      : ByteReader(data), address_(address), pointer_size_(pointer_size) {}

  uint64_t number(uint8_t encoding);
  // Zero stays zero, which means "none".
  LinkAddress pointer(uint8_t encoding);

 private:
  LinkAddress address_;
  size_t pointer_size_;
};

}  // namespace pt2calls
