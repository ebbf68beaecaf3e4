#include <array>
#include <map>
#include <sstream>
#include <string>
#include <utility>

#include "tests/checks.h"
namespace pt2calls::test {
namespace {

using ::testing::ContainsRegex;

// Filters and the ways to read their result, on a server with one slow request among 20.
class Choosing : public ProductTest {
 protected:
  void SetUp() override { record("requests.c", "-O2 -g -Wl,-z,now", "cyc"); }

  [[nodiscard]] std::map<std::string, uint64_t> calls_in(const std::string& options) const {
    std::map<std::string, uint64_t> calls;
    const json report = run_for_json("pt2calls report -f json " + options);
    for (const json& row : report["functions"]) calls[row["function"]] = row["calls"];
    return calls;
  }

  // What a terminal would be sent.
  [[nodiscard]] std::string on_terminal(const std::string& command) const {
    scratch.write("command", "unset NO_COLOR; export TERM=xterm; " + command);
    return scratch.try_run("script -qec 'sh command' /dev/null </dev/null").out;
  }
};

TEST_F(Choosing, TheSlowestRequestIsTheOneThatRebuilt) {
  EXPECT_EQ(scratch.run("pt2calls --root handle_request --slowest 1 --module sample --plt hide "
                        "--depth 3 | tail -n +4 | cut -c15-"),
            "handle_request  [sample]\n  parse  [sample]\n  look_up  [sample]\n    rebuild_index  "
            "[sample]\n  respond  [sample]\n");
  EXPECT_THAT(scratch.run("pt2calls --only 'handle_*,rebuild_index'"),
              ContainsRegex("handle_request  .sample. ×12\n.*handle_request  "
                            ".sample.\n.*rebuild_index.*\n.*handle_request  .sample. ×7\n"));
}

TEST_F(Choosing, EveryFormatHasTheSameCalls) {
  const std::string command =
      "pt2calls --quiet --root look_up --exclude compare_keys --module sample --plt hide ";
  for (const std::string count :
       {"--no-fold | grep -c sample]", "-f jsonl | grep -c '\"enter\"'",
        "-f xray-yaml | grep -c function-enter", "-f chrome | grep -c '\"B\"'",
        "-f perfetto | protoc --decode_raw | grep -c '^    9: 1$'"}) {
    EXPECT_EQ(scratch.run(command + count), "21\n") << count;
  }
  EXPECT_EQ(scratch.run(command + "-f folded | cut -d' ' -f1"), "look_up\nlook_up;rebuild_index\n");
}

TEST_F(Choosing, PatternsComeFromListsAndFiles) {
  const std::map<std::string, uint64_t> expected{{"parse", 20}, {"respond", 20}};
  EXPECT_EQ(calls_in("--only 'parse, f<a,b>(c,d),operator<,operator,,resp*'"), expected);
  scratch.write("names", "\xef\xbb\xbf# ours\r\n parse \r\n\r\nrespond # the last");
  EXPECT_EQ(calls_in("--only @names"), expected);
  scratch.run("printf 'parse\\nrespond\\n' | iconv -t UTF-16 >wide; : >empty");
  EXPECT_EQ(calls_in("--only @wide"), expected);
  expect_refusal("pt2calls --only @absent", {"absent", "No such file"});
  expect_refusal("pt2calls --only @empty", {"no name"});
  expect_refusal("pt2calls --only @sample", {"no text"});
  expect_refusal("pt2calls --slowest 1", {"--root"});
  EXPECT_THAT(scratch.try_run("pt2calls --root lookup").err,
              ContainsRegex("--root lookup: .*Did you mean: look_up"));
  EXPECT_THAT(scratch.try_run("pt2calls report --callers prase").err,
              ContainsRegex("Did you mean: parse"));
}

TEST_F(Choosing, CallersCalleesAndOrder) {
  using Counts = std::map<std::string, uint64_t>;
  EXPECT_EQ(calls_in("--callers strtol"), (Counts{{"parse", 20}}));
  EXPECT_EQ(calls_in("--callers rebuild_index,respond"),
            (Counts{{"handle_request", 20}, {"look_up", 1}}));
  EXPECT_EQ(calls_in("--callees handle_request"),
            (Counts{{"look_up", 20}, {"parse", 20}, {"respond", 20}}));
  const std::string names =
      "pt2calls report -f csv --only parse,rebuild_index,main --sort {} | cut -d, -f1 | xargs";
  EXPECT_EQ(scratch.run(fmt::format(fmt::runtime(names), "calls")),
            "function parse main rebuild_index\n");
  EXPECT_EQ(scratch.run(fmt::format(fmt::runtime(names), "name")),
            "function main parse rebuild_index\n");
}

TEST_F(Choosing, FiguresAgreeWithLlvmXray) {
  const std::string filter = " --module sample --exclude main";
  scratch.run("pt2calls -o log.xray" + filter);
  const json report = run_for_json("pt2calls report -f json" + filter);
  // The columns are id, count, min, median, 90%, 99%, max, sum, place and name.
  const std::string account = scratch.run(
      "llvm-xray-19 account log.xray --instr_map=log.xray.map --format=csv | tr , ' ' | tr -d "
      "'\"'");
  size_t compared = 0;
  for (const json& row : report["functions"]) {
    for (const std::string& line : lines_of(account)) {
      if (!line.ends_with(" " + row["function"].get<std::string>())) continue;
      std::array<double, 8> theirs{};
      std::istringstream words(line);
      for (double& figure : theirs) words >> figure;
      EXPECT_EQ(row["calls"], theirs[1]) << line;
      for (const auto& [key, column] : {std::pair("min_ns", 2), {"max_ns", 6}, {"total_ns", 7}})
        EXPECT_NEAR(row[key].get<double>(), theirs[column] * 1e9, 0.5) << line;
      ++compared;
    }
  }
  EXPECT_EQ(compared, report["functions"].size());
  EXPECT_GE(compared, 6);
}

TEST_F(Choosing, CoverageListsWhatDidNotRun) {
  const std::string text = scratch.run("pt2calls report --coverage");
  EXPECT_THAT(text, HasSubstr("did not run  shut_down\n"));
  EXPECT_THAT(text, HasSubstr("20 calls  parse\n"));
  EXPECT_THAT(text, Not(HasSubstr("qsort")));
  const std::string libc = scratch.run("pt2calls report --coverage --module libc -f csv");
  EXPECT_THAT(libc, ContainsRegex("\nqsort,libc.so.6,0x[0-9a-f]*,true,1,"));
  EXPECT_THAT(libc, ContainsRegex("\nbsearch,libc.so.6,0x[0-9a-f]*,false,0,"));
  EXPECT_EQ(run_for_json("pt2calls report --coverage -f json")["modules"][0]["module"], "sample");
}

TEST_F(Choosing, SourceLinesAreAddr2linesAndBadDwarfCostsOnlyThem) {
  size_t compared = 0;
  for (const json& record : records_in(
           scratch.run("pt2calls -f jsonl --source --root handle_request --slowest 1 --depth 2"))) {
    if (record["kind"] != "enter") continue;
    const auto line_of = [&](const char* key) {
      return scratch.run("addr2line -e sample " + record[key].get<std::string>() +
                         " | cut -d' ' -f1 | tr -d '\\n'");
    };
    EXPECT_EQ(record["call_source"], line_of("call_site"));
    const std::string name = record["function"];
    const std::string line = scratch.run("grep -n '^KEEP.* " + name +
                                         "(' $TESTDATA/requests.c | cut -d: -f1 | tr -d '\\n'");
    EXPECT_THAT(record["source"].get<std::string>(), ::testing::EndsWith("/requests.c:" + line));
    ++compared;
  }
  EXPECT_EQ(compared, 4);
  EXPECT_THAT(scratch.run("pt2calls --source"),
              ContainsRegex("parse  .sample. requests.c:[0-9]+ from requests.c:"));
  scratch.run(
      "head -c 900 /bin/sh >junk; objcopy --update-section .debug_info=junk --update-section "
      ".debug_line=junk sample");
  expect_same_text(scratch.run("pt2calls --source --module sample --root parse"),
                   scratch.run("pt2calls --module sample --root parse"));
}

TEST_F(Choosing, ATerminalGetsColourAndAPager) {
  EXPECT_THAT(on_terminal("PAGER='sed s/^/paged/' pt2calls --depth 2"),
              ContainsRegex("paged.*main\x1b\\[2m"));
  EXPECT_THAT(on_terminal("NO_COLOR=1 PAGER=cat pt2calls"),
              ::testing::AllOf(HasSubstr("main"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(on_terminal("PAGER=false pt2calls --no-pager"), HasSubstr("main"));
  EXPECT_THAT(
      on_terminal("PAGER=true pt2calls --no-fold --source --exclude absent; echo status $?"),
      ContainsRegex("matches no.*status 0"));
  EXPECT_THAT(on_terminal("PAGER=no-such-pager pt2calls"), HasSubstr("--no-pager"));
  EXPECT_THAT(scratch.run("PAGER=false pt2calls"), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace pt2calls::test
