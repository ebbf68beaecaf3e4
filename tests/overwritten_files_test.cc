#include <string>

#include "base/error.h"
#include "base/file_reader.h"
#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class OverwrittenFiles : public ProductTest {
 protected:
  // The listing fills the pipe, so pt2calls is surely still at work when `change` runs.
  [[nodiscard]] Outcome list_while(const std::string& change, const std::string& input = "") const {
    build("workloads/multitudes.c", "-O2 -g -pthread");
    scratch.run(
        "qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data ./sample calls 20000");
    return scratch.try_run("set -o pipefail; pt2calls insns --module sample --source " + input +
                           " | { read; " + change + "; cat >/dev/null; }");
  }
};

TEST_F(OverwrittenFiles, AProgramThatIsCutShortIsNamed) {
  const Outcome outcome = list_while(": >sample");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("/sample: this file was overwritten"));
}

TEST_F(OverwrittenFiles, SoIsOneThatKeepsItsLength) {
  const Outcome outcome = list_while("printf x | dd of=sample bs=1 seek=9 conv=notrunc");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("/sample: this file was overwritten"));
}

TEST_F(OverwrittenFiles, SoIsARecordingOnStandardInput) {
  const Outcome outcome = list_while("printf x | dd of=perf.data conv=notrunc", "- <perf.data");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("standard input: this file was overwritten"));
}

TEST_F(OverwrittenFiles, ANewFileWithTheSameNameDoesNoHarm) {
  EXPECT_EQ(list_while("cp /bin/true new; mv new sample").status, 0);
}

TEST_F(OverwrittenFiles, ALogMayGrowButNotChange) {
  const auto names_it = ::testing::ThrowsMessage<Error>(HasSubstr(scratch.path("log: ")));
  scratch.write("log", "first");
  FileReader log(InputFile::open(scratch.path("log")));
  scratch.run("echo more >>log");
  EXPECT_NO_THROW(log.stamp().refuse_if_overwritten());
  scratch.run("echo something else >log");
  EXPECT_THAT([&] { log.stamp().refuse_if_overwritten(); }, names_it);
  scratch.run(": >log");
  EXPECT_THAT([&] { log.bytes(1); }, names_it);
}

}  // namespace
}  // namespace pt2calls::test
