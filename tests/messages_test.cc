// What pt2calls says when it has nothing to show, cannot go on, or is asked for help.

#include <string>

#include "inputs/pack.h"
#include "tests/checks.h"

namespace pt2calls::test {
namespace {

using Messages = ProductTest;

TEST_F(Messages, AnEmptyResultSaysWhy) {
  record("hello.c", "-O2 -Wl,-z,now");
  const auto said = [&](const std::string& arguments) {
    const Outcome outcome = scratch.try_run("pt2calls " + arguments);
    EXPECT_EQ(outcome.status, 0) << arguments;
    return outcome.err;
  };
  for (const std::string command : {"", "report", "graph", "-f jsonl"}) {
    EXPECT_THAT(said(command + " --time 2s,"), HasSubstr("begins at 2.000 s and the trace ends"));
    EXPECT_THAT(said(command + " --min-duration 1s"), HasSubstr("no call passes --min-duration"));
    EXPECT_EQ(said(command + " --time 1us,"), "");
  }
  EXPECT_THAT(said("--root printf --only main"), HasSubstr("--root printf; --only main"));
  EXPECT_THAT(said("--only mian"), Not(HasSubstr("empty")));
  EXPECT_EQ(said("--time 2s, --quiet"), "");
}

TEST_F(Messages, ALibrarysExceptionIsPutInOurWords) {
  scratch.run("mkdir pack");
  const std::string index = "pack/" + std::string(kPackIndex);
  expect_refusal("echo '{x' >" + index + "; pt2calls pack/", {"it stops being JSON at byte 2."});
  expect_refusal("echo '{}' >" + index + "; pt2calls pack/", {"a field is missing"});
  expect_refusal("mkdir gone; cd gone; rmdir ../gone; pt2calls",
                 {"pt2calls: the current folder: No such file or directory\n"});
  expect_refusal("pt2calls -f", {"--format needs a value."});
  expect_refusal("pt2calls --jobs 1 --jobs 2", {"--jobs takes only one value."});
  expect_refusal("pt2calls report a b", {"b: this is one argument too many."});
}

TEST_F(Messages, AMistypedCommandOrOptionGetsASuggestion) {
  expect_refusal("pt2calls reprot perf.data", {"Did you mean: report\n"});
  expect_refusal("pt2calls report --dpeth 3", {"Did you mean: --depth\n", "report --help"});
  expect_refusal("echo text >reprot; pt2calls reprot", {"reprot: not a perf.data file"});
}

TEST_F(Messages, HelpHasCommandsFirstAndRareOptionsLast) {
  const std::string help = scratch.run("pt2calls --help");
  size_t place = 0;
  for (const char* term :
       {"\n  report ", "\n  -o, --output OUT ", "\n  --root ", "\n  --engine "}) {
    place = help.find(term, place);
    ASSERT_NE(place, std::string::npos) << term;
  }
  for (const std::string& line :
       lines_of(help + scratch.run("pt2calls report --help; pt2calls annotate --help"))) {
    EXPECT_LE(line.size(), 80) << line;
    EXPECT_THAT(line, Not(::testing::ContainsRegex("Excludes:|Needs:|REQUIRED")));
  }
}

}  // namespace
}  // namespace pt2calls::test
