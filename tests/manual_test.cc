#include <filesystem>
#include <regex>
#include <string>
#include <vector>

#include "tests/checks.h"
namespace pt2calls::test {
namespace {

class Manual : public ProductTest {
 protected:
  // Runs a page's commands, with the simulator in perf's place, and returns all that they print.
  [[nodiscard]] std::string follow(const std::string& page, const std::string& setup = "") const {
    std::string script =
        setup + "ln -s $TESTDATA testdata; gcc -O2 testdata/hello.c -o hello -Wl,-z,now\n";
    for (const std::string& line : blocks_in(page, "```sh")) {
      // The checks run these themselves.
      if (line.starts_with("scripts/")) {
        scratch.run("test -x " + source_path(line.substr(0, line.find(' '))));
        continue;
      }
      // Where a stall falls depends on the processor's variants of libc, and can change an answer.
      script +=
          std::regex_replace(
              line, std::regex("^(?:perf record -e intel_pt/(.*?)/u|pt2calls record --(?= ))"),
              "pt2calls simulate --start-at main --encoding 'uneven=0,$1' --") +
          "\n";
    }
    const Outcome outcome = scratch.try_run(script);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, Not(HasSubstr("warning")));
    return outcome.out;
  }

  static std::vector<std::string> blocks_in(const std::string& page, const std::string& opening) {
    std::vector<std::string> lines;
    std::string open;
    for (const std::string& line : lines_of(read_file(source_path(page)))) {
      if (line.starts_with("```")) {
        open = open.empty() ? line : "";
      } else if (open == opening) {
        lines.push_back(line);
      }
    }
    return lines;
  }

  void expect_shown_functions(const std::string& page, size_t fewest = 5) const {
    const std::string printed = follow(page);
    size_t compared = 0;
    for (const std::string& line : blocks_in(page, "```")) {
      if (line.find('[') == std::string::npos) continue;
      EXPECT_THAT(printed, HasSubstr(line.substr(line.rfind("  ", line.rfind("  [") - 1))));
      ++compared;
    }
    EXPECT_GE(compared, fewest);
  }
};

TEST_F(Manual, TheReadmesCommandsPrintWhatItShows) { expect_shown_functions("README.md"); }

TEST_F(Manual, TheWalkThroughFindsTheSlowCall) { expect_shown_functions("docs/slow-call.md"); }

TEST_F(Manual, TheReadmesQuestionsHaveAnswers) {
  static_cast<void>(follow("README.md"));
  const std::string readme = read_file(source_path("README.md"));
  // The others need more than a recording.
  const std::regex command("`(pt2calls (?!record|browse|compare)[^`]*)`");
  size_t count = 0;
  for (auto match = std::sregex_iterator(readme.begin(), readme.end(), command);
       match != std::sregex_iterator(); ++match, ++count)
    scratch.run((*match)[1]);
  EXPECT_GE(count, 8);
}

TEST_F(Manual, EachCommandsExampleRuns) {
  EXPECT_THAT(follow("docs/commands.md"),
              ::testing::AllOf(HasSubstr("rebuild_index"), HasSubstr("perf record -e")));
  EXPECT_THAT(scratch.run("ls"),
              ::testing::AllOf(HasSubstr("finding.html"), HasSubstr("simulated.data")));
}

TEST_F(Manual, TheSimulatorsExampleRuns) {
  static_cast<void>(follow("docs/simulator.md"));
  EXPECT_THAT(scratch.run("pt2calls info"), HasSubstr("(wc)"));
}

TEST_F(Manual, EachLinkLeadsToAHeading) {
  const std::regex link(R"(\]\((?!https:)([^)# ]*)#?([^) ]*)\))");
  for (const std::string& page :
       lines_of(scratch.run("ls " + source_path("") + "/{.,docs}/*.md"))) {
    const std::string text = read_file(page);
    for (auto match = std::sregex_iterator(text.begin(), text.end(), link);
         match != std::sregex_iterator(); ++match) {
      std::filesystem::path target = page;
      if ((*match)[1].length() > 0) target.replace_filename((*match)[1].str());
      ASSERT_TRUE(std::filesystem::exists(target)) << page << match->str();
      if ((*match)[2].length() == 0) continue;
      const std::regex heading(
          "\n#+ " + std::regex_replace((*match)[2].str(), std::regex("-"), "[- ]") + "\n",
          std::regex::icase);
      EXPECT_TRUE(std::regex_search(read_file(target), heading)) << page << match->str();
    }
  }
}

TEST_F(Manual, TheExamplesOfCountsRun) {
  EXPECT_THAT(follow("docs/counts.md"), HasSubstr("165 -> 215 calls"));
}

TEST_F(Manual, TheExamplesOfXrayRun) {
  const std::string printed =
      follow("docs/xray.md", R"(cp $TESTDATA/xray_calls.cc prog.cc; cp $TESTDATA/sample.h .
    clang++() { clang++-19 "$@"; }
    llvm-xray() { llvm-xray-19 "$@"; }
  )");
  EXPECT_THAT(printed, ::testing::AllOf(HasSubstr("The same"), HasSubstr("digraph")));
}

TEST_F(Manual, EachCommandHasAnExampleAndIsInTheManPage) {
  const std::string page =
      scratch.run("groff -man -ww -Tascii -P-cbou $BUILD/generated/pt2calls.1 2>&1");
  EXPECT_THAT(page, Not(HasSubstr("warning:")));
  for (const std::string command :
       {"report", "graph", "list", "why", "last", "annotate", "compare", "info", "insns", "diff",
        "symbolize", "pack", "record", "browse", "simulate"}) {
    EXPECT_THAT(scratch.run("pt2calls " + command + " --help"),
                HasSubstr("Example:\n  pt2calls " + command));
    EXPECT_THAT(page, HasSubstr("  pt2calls " + command + " "));
  }
}

TEST_F(Manual, ShellsComplete) {
  const auto in_bash = [&](const std::string& words) {
    return scratch.run("set +e; . $BUILD/generated/pt2calls; COMP_WORDS=(pt2calls " + words +
                       "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _pt2calls; echo ${COMPREPLY[*]}");
  };
  EXPECT_EQ(in_bash("in"), "info insns\n");
  EXPECT_EQ(in_bash("perf.data -f f"), "folded flame\n");
  EXPECT_EQ(in_bash("report --calle"), "--callers --callees\n");
  EXPECT_EQ(in_bash("report --sort m"), "min median max\n");
  // In a real line editor, which zpty gives it.
  scratch.write("complete.zsh", R"(zmodload zsh/zpty; zpty shell zsh -f -i
    zpty -w shell 'fpath=($BUILD/generated $fpath); autoload -U compinit; compinit -u -D; pt2calls() { print -r "got:$*:"; }'
    zpty -w shell $'pt2calls report --cov\t--sort med\t'
    zpty -r -m shell line '*got:report*:*'; print -r $line)");
  EXPECT_THAT(scratch.run("TERM=dumb timeout 60 zsh -f complete.zsh"),
              HasSubstr("got:report --coverage --sort median:"));
}

}  // namespace
}  // namespace pt2calls::test
