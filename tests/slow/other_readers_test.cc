#include "tests/checks.h"

namespace pt2calls::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

// Each format is read by the tool that it is for. In counts.c, classify runs 165 times.
using OtherReaders = ProductTest;

TEST_F(OtherReaders, PprofHasCallsInstructionsAndInlinedFrames) {
  record("counts.c", "-O1 -g");
  scratch.run("pt2calls -o p.pprof");
  EXPECT_THAT(scratch.run("go tool pprof -top -sample_index=calls p.pprof"),
              ContainsRegex("\n +165 [^\n]* classify\n"));
  EXPECT_THAT(scratch.run("go tool pprof -top -sample_index=instructions p.pprof"),
              HasSubstr(fmt::format(
                  "of {} total", scratch.run("pt2calls insns | grep -vc '^\\[' | tr -d '\\n'"))));
  EXPECT_THAT(scratch.run("go tool pprof -traces -lines -focus classify p.pprof"),
              ContainsRegex("tally [^\n]*counts.c:37"));

  record("ledger.cc", "-O2 -g");
  EXPECT_THAT(
      scratch.run("pt2calls --inline -o p.pprof; go tool pprof -top -sample_index=calls p.pprof"),
      ContainsRegex("\n +150 [^\n]* audit[^\n]*inline"));
}

TEST_F(OtherReaders, CallgrindAgreesWithValgrindsOwnCount) {
  record("counts.c", "-O1 -g -gdwarf-4");
  scratch.run(
      "pt2calls -o callgrind.out.ours; valgrind --tool=callgrind --callgrind-out-file=theirs "
      "./sample");
  const auto costs_in = [&](const std::string& file) {
    return scratch.run(
        "callgrind_annotate --auto=no --inclusive=yes --threshold=100 " + file +
        R"( | sed -nE 's/^ *([0-9,]+) .*counts.c:(tally|classify|on_third) \[.*/\2 \1/p' | sort -u)");
  };
  EXPECT_EQ(lines_of(costs_in("theirs")).size(), 3);
  EXPECT_EQ(costs_in("callgrind.out.ours"), costs_in("theirs"));
  EXPECT_THAT(scratch.run("callgrind_annotate --auto=yes callgrind.out.ours"),
              HasSubstr("classify (165x)"));
}

TEST_F(OtherReaders, GenhtmlShowsWhatDidNotRun) {
  record("counts.c", "-O0 -g");
  EXPECT_THAT(scratch.run("pt2calls -o c.info; genhtml --branch-coverage c.info -o html"),
              AllOf(HasSubstr("(5 of 6 functions)"), ContainsRegex("branches...: [6-9]")));
  EXPECT_THAT(scratch.run("grep -rh 'Is not covered' html"), HasSubstr("lineNoCov"));
}

TEST_F(OtherReaders, BoltOptimisesAProgramThatStillRuns) {
  record("counts.c", "-O2 -Wl,--emit-relocs");
  const Outcome outcome =
      scratch.try_run(R"(PATH=/usr/lib/llvm-19/bin:$PATH; pt2calls -f bolt -o branches
    perf2bolt --pa -p branches -o sample.fdata sample
    llvm-bolt sample -data sample.fdata -reorder-blocks=ext-tsp -print-profile-stats -o faster)");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("traces mismatching disassembled function contents: 0"));
  EXPECT_THAT(scratch.read("sample.fdata"), ContainsRegex("1 tally [0-9a-f]+ 1 on_third 0 0 11\n"));
  EXPECT_EQ(scratch.run("./faster 77"), scratch.run("./sample 77"));
}

TEST_F(OtherReaders, ClangTakesTheProfileThatProfgenMakes) {
  scratch.run(
      R"(clang-19 -O2 -g $TESTDATA/counts.c -o sample; pt2calls simulate --start-at main -- ./sample
    pt2calls -f profgen -o ranges
    llvm-profgen-19 --binary=sample --unsymbolized-profile=ranges --format=text --output=profile)");
  EXPECT_THAT(scratch.read("profile"),
              AllOf(ContainsRegex("classify:[0-9]+:165\n"), HasSubstr("on_other:22 on_third:11")));
  EXPECT_THAT(
      scratch.run(
          "clang-19 -O2 -g -fprofile-sample-use=profile -S -emit-llvm $TESTDATA/counts.c -o -"),
      HasSubstr("branch_weights"));
}

}  // namespace

}  // namespace pt2calls::test
