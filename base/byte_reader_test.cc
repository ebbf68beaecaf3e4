#include "base/byte_reader.h"

#include <gtest/gtest.h>

namespace pt2calls {
namespace {

TEST(ByteReader, RefusesToReadPastTheEnd) {
  ByteReader reader(as_bytes("\x01\x02\x03"));
  EXPECT_EQ(reader.read<uint16_t>(), 0x0201);
  EXPECT_THROW(reader.read<uint16_t>(), ShortData);
  EXPECT_THROW(reader.skip(UINT64_MAX), ShortData);
  EXPECT_EQ(reader.remaining(), 1);
}

// The examples of the DWARF standard, section 7.6.
TEST(ByteReader, ReadsLeb128) {
  EXPECT_EQ(ByteReader(as_bytes("\xb9\x64")).uleb128(), 12857);
  EXPECT_EQ(ByteReader(as_bytes("\x7e")).sleb128(), -2);
  EXPECT_EQ(ByteReader(as_bytes("\xff\x7e")).sleb128(), -129);
  EXPECT_THROW(ByteReader(as_bytes("\x80")).uleb128(), ShortData);
}

}  // namespace
}  // namespace pt2calls
