// Text that fits a screen: short names, few columns, and a quiet start.

#include <regex>
#include <string>

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

using ::testing::AllOf;
using FittingText = ProductTest;

TEST_F(FittingText, NamesAreShortOnlyForPeopleAndFiltersTakeThem) {
  record("inlined.cc", "-O2 -g");
  for (const std::string view :
       {"report", "graph --min-percent 0", "list std::__insertion_sort", "last"}) {
    for (const std::string& line :
         lines_of(scratch.run("pt2calls " + view + " --inline --module sample")))
      EXPECT_LE(line.size(), 100) << line;
  }
  for (const std::string view : {"report", "graph", "-f tree"}) {
    EXPECT_THAT(scratch.run("pt2calls " + view), Not(HasSubstr("shop::fill()"))) << view;
    EXPECT_THAT(scratch.run("pt2calls " + view + " --names full"), HasSubstr("shop::fill()"))
        << view;
  }
  EXPECT_THAT(scratch.run("pt2calls report -f csv"), HasSubstr("shop::fill()"));
  EXPECT_EQ(calls_of("record"), 25);
  EXPECT_EQ(calls_of("Basket::add", "--inline"), 12);
}

TEST_F(FittingText, AnExactNameBeatsAPartialOne) {
  scratch.write("two.cc",
                "namespace ex { void parse() {} } void parse() {} int main() { ex::parse(); "
                "ex::parse(); parse(); }");
  scratch.run("g++ two.cc -o two; pt2calls simulate --start-at main -- ./two");
  EXPECT_EQ(calls_of("parse"), 1);
  EXPECT_EQ(calls_of("ex::parse"), 2);
}

TEST_F(FittingText, AReportHasFewColumnsUnlessAsked) {
  record("requests.c");
  const auto heading = [&](const std::string& options) {
    return scratch.run("pt2calls report " + options + " | sed -n 2p | tr -s ' '");
  };
  EXPECT_EQ(heading(""), "percent total self calls function\n");
  EXPECT_EQ(heading("--sort max"), "percent total self calls max function\n");
  EXPECT_EQ(heading("--columns p99,calls"), " p99 calls function\n");
  expect_refusal("pt2calls report --columns totl", {"Did you mean: total"});
  const std::vector<std::string> top = lines_of(scratch.run("pt2calls report --root main --top 2"));
  ASSERT_EQ(top.size(), 5);
  EXPECT_THAT(top[2], ::testing::ContainsRegex("^ 100.0% .* 1  main "));
  EXPECT_THAT(scratch.run("pt2calls report"), Not(HasSubstr("Balance")));
  record("requests.c", "-O2", "overflow_every=2000");
  EXPECT_THAT(scratch.run("pt2calls report --quiet"), HasSubstr("Balance"));
}

TEST_F(FittingText, OnATerminalMainIsOnTheFirstScreenAndNothingWraps) {
  build("hello.c");
  scratch.run("qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so ./sample");
  const auto on_terminal = [&](const std::string& command) {
    return scratch.run("unset LESS; TERM=xterm script -qec '" + command + "' /dev/null");
  };
  const std::string tree = on_terminal("pt2calls --no-pager --color never");
  const std::string start = tree.substr(0, tree.find(" main  [sample]"));
  EXPECT_LT(lines_of(start).size(), 24);
  EXPECT_THAT(start, AllOf(HasSubstr("(start-up;"), Not(HasSubstr("_dl_relocate_object"))));
  EXPECT_THAT(on_terminal("pt2calls --no-pager --no-fold"), HasSubstr("_dl_relocate_object"));
  EXPECT_THAT(scratch.run("pt2calls"), HasSubstr("_dl_relocate_object"));
  EXPECT_THAT(on_terminal("PAGER=\"printenv LESS; cat >/dev/null\" pt2calls"), HasSubstr("S"));
}

TEST_F(FittingText, AFlameGraphsLabelsFitAndItsNeighboursDiffer) {
  record("requests.c");
  const std::regex frame(
      R"re(<svg x="[^"]*" y="(\d+)" width="([\d.]+)%".*fill="([^"]*)"/><text[^>]*>(.*)</text>)re");
  std::string previous;
  size_t frames = 0;
  for (const std::string& line : lines_of(scratch.run("pt2calls -f flame | sed 's/…/./'"))) {
    std::smatch parts;
    if (!std::regex_search(line, parts, frame)) continue;
    // A letter of a 12-pixel monospace font is 7.2 pixels wide, and 1% of a small window is 10.
    EXPECT_LE(7.2 * static_cast<double>(parts[4].length()), 10 * std::stod(parts[2])) << line;
    const std::string row_and_colour = parts[1].str() + parts[3].str();
    EXPECT_NE(std::exchange(previous, row_and_colour), row_and_colour) << line;
    ++frames;
  }
  EXPECT_GT(frames, 20);
}

}  // namespace
}  // namespace pt2calls::test
