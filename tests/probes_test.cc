#include <map>
#include <string>
#include <vector>

#include "tests/checks.h"
namespace pt2calls::test {
namespace {

using ProbeCounts = std::map<std::string, uint64_t>;

class Probes : public ProductTest {
 protected:
  [[nodiscard]] ProbeCounts ours(const std::string& glob) const {
    ProbeCounts counts;
    const json report = run_for_json("pt2calls report -f json --probes '" + glob + "'");
    for (const json& probe : report["probes"]) counts[probe["probe"]] = probe["count"];
    return counts;
  }

  [[nodiscard]] ProbeCounts gdbs(const std::vector<std::string>& probes) const {
    std::string script = "break main\nrun\n";
    for (const std::string& probe : probes)
      script += fmt::format(
          "break -probe-stap {0}\ncommands\nsilent\necho hit {0}\\n\ncontinue\nend\n", probe);
    scratch.write("script.gdb", script + "continue\n");
    ProbeCounts counts;
    for (const std::string& line : lines_of(scratch.run(
             "gdb -nx -batch -iex 'set debuginfod enabled off' -x script.gdb ./sample"))) {
      if (line.starts_with("hit ")) ++counts[line.substr(4)];
    }
    return counts;
  }

  void simulate() const { scratch.run("pt2calls simulate --start-at main -- ./sample"); }

  const ProbeCounts server{
      {"server:rebuild", 1}, {"server:request_done", 20}, {"server:request_start", 20}};
};

TEST_F(Probes, CountsAreGdbsAndEachLiesInItsFrame) {
  record("requests.c");
  EXPECT_EQ(
      gdbs({"server:rebuild", "server:request_start", "server:request_done", "server:shut_down"}),
      server);
  EXPECT_EQ(ours("server:*"), server);
  expect_same_text(scratch.run("pt2calls -f jsonl --probes '*' --engine libipt"),
                   scratch.run("pt2calls -f jsonl --probes '*'"));
  EXPECT_EQ(
      scratch.run(
          "pt2calls --probes '*:rebuild' --root rebuild_index --depth 1 | tail -n +4 | cut -c15-"),
      "rebuild_index  [sample]\n  * probe server:rebuild\n");
  EXPECT_EQ(scratch.run(
                "pt2calls --probes '*:rebuild' -f chrome | grep -c '\"ph\":\"i\".*server:rebuild'"),
            "1\n");
  EXPECT_THAT(scratch.run("pt2calls info"), HasSubstr("  server:shut_down  [sample]\n"));
  EXPECT_THAT(scratch.try_run("pt2calls --probes server:shut_down").err,
              HasSubstr("matches no probe"));
  expect_same_text(scratch.run("pt2calls -f xray-yaml --probes '*'"),
                   scratch.run("pt2calls -f xray-yaml"));
}

TEST_F(Probes, LibstdcxxsThrowsAndCatchesAreGdbs) {
  build("exceptions.cc", "-O2 $TESTDATA/thrower.cc");
  scratch.run("qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so ./sample");
  const ProbeCounts expected = gdbs({"libstdcxx:throw", "libstdcxx:rethrow", "libstdcxx:catch"});
  ASSERT_EQ(expected.size(), 3);
  EXPECT_EQ(ours("libstdcxx:*"), expected);
  const std::string between = scratch.run("pt2calls --between libstdcxx:throw,libstdcxx:catch");
  EXPECT_THAT(between, HasSubstr("_Unwind_RaiseException"));
  EXPECT_THAT(between, Not(HasSubstr("__cxa_allocate_exception")));
}

TEST_F(Probes, DtracesHaveSemaphores) {
  scratch.write("provider.d", "provider app {\nprobe always();\nprobe guarded();\n};\n");
  scratch.write("app.c",
                "#include \"provider.h\"\nint main(void) { APP_ALWAYS(); if "
                "(APP_GUARDED_ENABLED()) APP_GUARDED(); }\n");
  scratch.run(
      "dtrace -h -s provider.d; dtrace -G -s provider.d; gcc -O2 app.c provider.o -o sample");
  simulate();
  EXPECT_EQ(ours("app:*"), (ProbeCounts{{"app:always", 1}}));
  EXPECT_THAT(scratch.run("pt2calls info"), HasSubstr("app:guarded  [sample] (behind a semaphore"));
}

TEST_F(Probes, SurviveGoldDroppingTheirBase) {
  build("requests.c", "-O2 -fuse-ld=gold -ffunction-sections -Wl,--gc-sections");
  simulate();
  EXPECT_THAT(scratch.run("readelf -SW sample"), Not(HasSubstr(".stapsdt.base")));
  EXPECT_EQ(ours("server:*"), server);
}

// prelink moves a file and leaves its notes alone. The notes of a build for another address do too.
TEST_F(Probes, FollowAPrelinkedBase) {
  build("requests.c", "-O2 -no-pie -Wl,-Ttext-segment=0x400000");
  scratch.run("objcopy --dump-section .note.stapsdt=notes sample");
  build("requests.c", "-O2 -no-pie -Wl,-Ttext-segment=0x700000");
  scratch.run("objcopy --update-section .note.stapsdt=notes sample");
  simulate();
  EXPECT_EQ(ours("server:*"), server);
}

}  // namespace
}  // namespace pt2calls::test
