#include <string>

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class Permissions : public ProductTest {
 protected:
  void SetUp() override { record("hello.c", "-O2 -Wl,-z,now"); }

  [[nodiscard]] std::string mode_after(const std::string& script) const {
    return scratch.run("umask 022; rm -rf out; " + script + "; stat --printf %a out");
  }
};

TEST_F(Permissions, AnOutputIsNoMoreReadableThanItsSourcesOrWhatItReplaces) {
  for (const std::string mode : {"600", "640", "644"})
    EXPECT_EQ(mode_after("chmod " + mode + " perf.data; pt2calls report -o out"), mode);
  EXPECT_EQ(mode_after("umask 077; pt2calls -o out"), "600");
  EXPECT_EQ(mode_after("touch out; chmod 600 out; pt2calls -o out"), "600");
  scratch.run("cp perf.data secret; chmod 600 secret");
  EXPECT_EQ(mode_after("pt2calls compare perf.data secret -o out"), "600");
  EXPECT_EQ(mode_after("pt2calls - -o out <secret"), "600");
  EXPECT_EQ(mode_after("pt2calls secret -f xray -o log --map out"), "600");
  scratch.run("clang-19 -fxray-instrument -fxray-instruction-threshold=1 $TESTDATA/hello.c -o exe");
  EXPECT_EQ(mode_after("pt2calls report log --exe exe -o out"), "600");
}

TEST_F(Permissions, APackIsAsPrivateAsItsRecordingAndEachCopyAsItsFile) {
  EXPECT_EQ(mode_after("chmod 600 perf.data; pt2calls pack -o out"), "700");
  EXPECT_EQ(scratch.run("find out -type f -perm /077"), "");
  EXPECT_EQ(mode_after("chmod 644 perf.data; chmod 700 sample; pt2calls pack -o out"), "755");
  EXPECT_THAT(lines_of(scratch.run("find out -type f ! -perm /077")),
              ::testing::ElementsAre(HasSubstr("/sample/")));
}

}  // namespace
}  // namespace pt2calls::test
