#include "base/text.h"

#include <gtest/gtest.h>

namespace pt2calls {
namespace {

TEST(Printable, KeepsTextAndSpellsOutTheRest) {
  EXPECT_EQ(printable("operator<< \u00e9 \u4e2d \U0001f600"),
            "operator<< \u00e9 \u4e2d \U0001f600");
  EXPECT_EQ(printable("\x1b[2J\n\x7f"), R"(\x1b[2J\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");          // The one-character CSI.
  EXPECT_EQ(printable("\xc0\xaf"), R"(\xc0\xaf)");          // Overlong.
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)");  // A surrogate.
  EXPECT_EQ(printable("a\xe4\xb8"), R"(a\xe4\xb8)");        // Cut short.
}

TEST(FormatDuration, UsesTheLargestUnitThatFits) {
  EXPECT_EQ(format_duration(0), "0 ns");
  EXPECT_EQ(format_duration(999), "999 ns");
  EXPECT_EQ(format_duration(1005), "1.005 us");
  EXPECT_EQ(format_duration(999'999'999), "999.999 ms");
  EXPECT_EQ(format_duration(3'600'000'000'000), "3600.000 s");
}

TEST(FormatSize, UsesBinaryUnits) {
  EXPECT_EQ(format_size(1), "1 byte");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
  EXPECT_EQ(format_size(uint64_t{5} << 30), "5.0 GiB");
}

TEST(ShellQuoted, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(shell_quoted("dir/t.xray"), "dir/t.xray");
  EXPECT_EQ(shell_quoted("it's $x"), R"('it'\''s $x')");
  EXPECT_EQ(shell_quoted(""), "''");
}

}  // namespace
}  // namespace pt2calls
