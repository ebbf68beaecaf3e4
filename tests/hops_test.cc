// Calls through every form of PLT, and the names that library code gets.

#include <algorithm>
#include <string>
#include <vector>

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

struct Linking {
  std::string name;
  std::string flags;
  bool has_stubs = true;
  bool is_lazy = false;
};

void PrintTo(const Linking& linking, std::ostream* out) { *out << linking.name; }

// The enters and exits directly under main, as "kind function module".
std::vector<std::string> under_main(const std::vector<json>& records) {
  std::vector<std::string> lines;
  int depth = -1;
  for (const json& record : records) {
    if (!record.contains("function")) continue;
    const bool is_enter = record["kind"] == "enter";
    if (depth < 0 && !(is_enter && record["function"] == "main")) continue;
    if (depth == (is_enter ? 0 : 1)) {
      std::string function = record["function"];
      if (function.starts_with("_dl_runtime_resolve")) function = "RESOLVER";
      lines.push_back(fmt::format("{} {} {}", record["kind"].get<std::string>(), function,
                                  record["module"].get<std::string>()));
    }
    depth += is_enter ? 1 : -1;
  }
  return lines;
}

class Hops : public ProductTest, public ::testing::WithParamInterface<Linking> {};

TEST_P(Hops, AreTailCallsIntoLibc) {
  record("hello.c", "-O2 -B/usr/lib/llvm-19/bin " + GetParam().flags);
  std::vector<std::string> expected;
  std::vector<std::string> expected_when_hidden;
  for (const std::string function : {"clock_gettime", "printf"}) {
    const auto add = [](std::vector<std::string>& lines, const std::string& frame,
                        const std::string& exit) {
      lines.insert(lines.end(), {"enter " + frame, exit + " " + frame});
    };
    if (GetParam().has_stubs) add(expected, function + "@plt sample", "tail-exit");
    if (GetParam().is_lazy) add(expected, "RESOLVER ld-linux-x86-64.so.2", "tail-exit");
    add(expected, function + " libc.so.6", "exit");
    add(expected_when_hidden, function + " libc.so.6", "exit");
  }
  EXPECT_EQ(under_main(records_in(scratch.run("pt2calls -f jsonl"))), expected);
  EXPECT_EQ(under_main(records_in(scratch.run("pt2calls -f jsonl --plt hide"))),
            expected_when_hidden);

  const std::string tree = scratch.run("pt2calls");
  EXPECT_THAT(tree, HasSubstr(GetParam().has_stubs ? "  printf@plt -> printf  [libc.so.6]\n"
                                                   : "  printf  [libc.so.6]\n"));
  EXPECT_THAT(tree, HasSubstr("  clock_gettime  [vdso]\n"));
}

INSTANTIATE_TEST_SUITE_P(
    All, Hops,
    ::testing::Values(Linking{"ld_lazy", "-Wl,-z,lazy", true, true},
                      Linking{"ld_now", "-Wl,-z,now"},
                      Linking{"ld_fixed", "-no-pie -fno-pic -Wl,-z,lazy", true, true},
                      Linking{"ld_ibt_lazy", "-fcf-protection -Wl,-z,ibtplt,-z,lazy", true, true},
                      Linking{"ld_ibt_now", "-fcf-protection -Wl,-z,ibtplt,-z,now"},
                      Linking{"gold_lazy", "-fuse-ld=gold -Wl,-z,lazy", true, true},
                      Linking{"gold_now", "-fuse-ld=gold -Wl,-z,now"},
                      Linking{"lld_lazy", "-fuse-ld=lld -Wl,-z,lazy", true, true},
                      Linking{"lld_ibt", "-fuse-ld=lld -Wl,-z,force-ibt,-z,lazy", true, true},
                      Linking{"lld_retpoline", "-fuse-ld=lld -Wl,-z,retpolineplt,-z,lazy", true,
                              true},
                      Linking{"lld_retpoline_now", "-fuse-ld=lld -Wl,-z,retpolineplt,-z,now"},
                      Linking{"no_plt", "-fno-plt", false}),
    ::testing::PrintToStringParamName());

using Names = ProductTest;

TEST_F(Names, OnlyAStubsFirstUseMeetsTheResolver) {
  for (const std::string flags : {"", "-fuse-ld=lld -Wl,-z,retpolineplt"}) {
    record("clock_loop.c", "-O2 -B/usr/lib/llvm-19/bin -Wl,-z,lazy " + flags);
    EXPECT_EQ(scratch.run("pt2calls | grep -A1 clock_gettime@plt | grep -c 'lazy binding'"), "1\n");
    EXPECT_EQ(scratch.run("pt2calls --no-fold | grep -c ' clock_gettime@plt -> clock_gettime  '"),
              "1000\n");
  }
}

TEST_F(Names, IfuncsAndTheGotPltHaveThem) {
  record("ifunc.c", "-O0 -Wl,-z,now");
  ASSERT_THAT(scratch.run("objdump -d -j .plt.got sample"), HasSubstr("<atoi@plt>"));
  const std::string tree = scratch.run("pt2calls");
  EXPECT_THAT(tree, HasSubstr("twice@plt -> twice_by_adding  [sample]\n"));
  EXPECT_THAT(tree, HasSubstr("atoi@plt -> atoi  [libc.so.6]\n"));
  EXPECT_THAT(tree, HasSubstr("strlen@plt -> __strlen_"));
}

TEST_F(Names, AnIfuncOfAStaticProgramHasAStub) {
  record("ifunc.c", "-O0 -static");
  EXPECT_THAT(scratch.run("pt2calls"), HasSubstr("twice@plt -> twice_by_adding  [sample]\n"));
}

TEST_F(Names, WithoutDebugFilesAnIfuncTargetTakesTheNameThatItIsCalledBy) {
  scratch.run("mkdir none");
  record("ifunc.c", "-O0");
  EXPECT_THAT(scratch.run("pt2calls --debug-dir none"),
              HasSubstr("strlen@plt -> strlen  [libc.so.6]\n"));
  record("ifunc.c", "-O0 -fno-plt");
  EXPECT_THAT(scratch.run("pt2calls --debug-dir none"), HasSubstr("  strlen  [libc.so.6]\n"));
  record("hello.c");
  // libc calls this one through a stub of its own.
  EXPECT_THAT(scratch.run("pt2calls --debug-dir none"),
              HasSubstr("strchrnul@plt -> strchrnul  [libc.so.6]\n"));
}

TEST_F(Names, StrippedCodeIsNamedByItsAddressUntilItsDebugFileIsFound) {
  record("cold.c");
  const std::string symbols = scratch.run("nm sample");
  ASSERT_THAT(symbols, HasSubstr("check.cold"));
  const std::string address =
      scratch.run("nm sample | sed -n 's/^0*\\(.*\\) T check$/\\1/p' | tr -d '\\n'");
  scratch.run("objcopy --only-keep-debug sample sample.debug; strip sample");
  const std::string bare = scratch.run("pt2calls report -f csv");
  EXPECT_THAT(bare, HasSubstr(fmt::format("\nsample+0x{0},sample,0x{0},2,", address)));

  const std::string named = fmt::format("\ncheck,sample,0x{},2,", address);
  EXPECT_THAT(scratch.run(R"(id=$(readelf -n sample | sed -n 's/.*Build ID: //p')
                             mkdir -p debug/.build-id/${id:0:2}; cp sample.debug debug/.build-id/${id:0:2}/${id:2}.debug
                             pt2calls report -f csv --debug-dir debug)"),
              HasSubstr(named));
  EXPECT_THAT(
      scratch.run("objcopy --add-gnu-debuglink=sample.debug sample; pt2calls report -f csv"),
      HasSubstr(named));
}

TEST_F(Names, StayTextInEveryFormat) {
  build("cold.c");
  scratch.run(
      R"(objcopy --redefine-sym carry_on=$'=a"b\\c,\e[31m\n\xff\xc3\xa9' sample; mv sample $'we"ird \e\xc3\xa9'
                 pt2calls simulate --start-at main -- ./we*)");
  const std::string shown = R"(=a"b\c,\x1b[31m\x0a\xffé)";
  EXPECT_THAT(scratch.run("pt2calls"), HasSubstr(shown + R"(  [we"ird \x1bé])"));
  EXPECT_THAT(scratch.run("pt2calls report"), HasSubstr(shown));
  EXPECT_THAT(scratch.run("pt2calls report -f csv"),
              HasSubstr(R"("'=a""b\c,\x1b[31m\x0a\xffé","we""ird \x1bé",)"));
  EXPECT_THAT(scratch.run("pt2calls info"), Not(HasSubstr("\x1b")));
  const auto has_name = [](const json& record) {
    return record.value("function", "") == "=a\"b\\c,\x1b[31m\n\uFFFD\u00e9";
  };
  EXPECT_EQ(std::ranges::count_if(records_in(scratch.run("pt2calls -f jsonl")), has_name), 8);
  EXPECT_EQ(std::ranges::count_if(run_for_json("pt2calls report -f json")["functions"], has_name),
            1);
  for (const std::string log : {"t.xray", "t.yaml"}) {
    const json events = run_for_json(fmt::format(
        "pt2calls -o {0}; llvm-xray-19 convert {0} --instr_map={0}.map --symbolize -f trace_event",
        log));
    EXPECT_THAT(events.dump(), HasSubstr("=a'b/c,/x1b[31m/x0a/xff"));
  }
}

}  // namespace
}  // namespace pt2calls::test
