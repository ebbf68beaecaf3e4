// What a gap or a guess touches must say so, and nothing else may.

#include <map>
#include <string>

#include "tests/checks.h"
#include "tests/support/perf_file.h"

namespace pt2calls::test {
namespace {

using ::testing::ContainsRegex;

class Doubt : public ProductTest {
 protected:
  [[nodiscard]] std::map<std::string, json> rows(const std::string& arguments) const {
    std::map<std::string, json> by_name;
    const json report = run_for_json("pt2calls report -f json " + arguments);
    for (const json& row : report["functions"]) by_name[row["function"]] = row;
    return by_name;
  }

  // libc is missing, so there are gaps in the call of sort, and in no call beside it.
  void record_without_libc() const {
    scratch.run("mkdir lib; cp /usr/lib/x86_64-linux-gnu/libc.so.6 lib");
    scratch.write("main.c", R"(#include <stdlib.h>
      int values[9], sink;
      int compare(const void* a, const void* b) { return 0; }
      void sort(void) { qsort(values, 9, sizeof(int), compare); }
      void before(void) { ++sink; }
      void after(void) { ++sink; }
      void top(void) { before(); sort(); after(); }
      int main(void) { top(); })");
    scratch.run(
        "gcc main.c -Wl,-z,now,-rpath,$PWD/lib -o sample\n"
        "pt2calls simulate --start-at main --encoding noretcomp -- ./sample; rm -r lib .debug");
  }
};

TEST_F(Doubt, FiguresThatAGapTouchesAreMarkedInEveryFormat) {
  record_without_libc();
  for (const std::string view : {"", "--callees top"}) {
    auto found = rows(view);
    EXPECT_EQ(found["sort"]["guess"], true) << view;
    EXPECT_EQ(found["before"]["guess"], false) << view;
    EXPECT_EQ(found["after"]["guess"], false) << view;
  }
  EXPECT_EQ(rows("--callers sort")["top"]["guess"], true);
  EXPECT_EQ(rows("--callers before")["top"]["guess"], false);

  EXPECT_THAT(scratch.run("pt2calls report | grep ' sort '"), HasSubstr("~"));
  EXPECT_THAT(scratch.run("pt2calls report | grep ' before '"), Not(HasSubstr("~")));
  EXPECT_EQ(scratch.run("pt2calls report -f csv --sort name --only before,sort | "
                        "awk -F, '{ print $1, $17 }'"),
            "function guess\nbefore false\nsort true\n");
  EXPECT_THAT(scratch.run("pt2calls -f flame | grep '<title>sort'"), HasSubstr("~"));
  EXPECT_THAT(scratch.run("pt2calls -f flame | grep '<title>before'"), Not(HasSubstr("~")));
}

TEST_F(Doubt, AParentKeepsItsFramesAcrossGapsThoughItsChildReturnsFromThem) {
  record("forked_in_loop.c", "-O2 -Wl,-z,now", "overflow_every=5000,loss_length=20");
  // Each of the two processes has one frame of each.
  for (const std::string function : {"main", "outer", "inner"}) {
    EXPECT_EQ(
        scratch.run("pt2calls -f jsonl | jq -s 'map(select(.kind == \"enter\" and .function == \"" +
                    function + "\")) | length'"),
        "2\n")
        << function;
  }
}

TEST_F(Doubt, AWholeRecordingHasNoMark) {
  record("requests.c");
  EXPECT_THAT(scratch.run("pt2calls report"), Not(HasSubstr("~")));
  EXPECT_THAT(scratch.run("pt2calls -f flame | grep '<title>'"), Not(HasSubstr("~")));
}

// The truth is main > descend > jump, and nothing in the trace shows descend.
TEST_F(Doubt, ACallerThatOnlyAnUnwindRevealsIsNoDirectCaller) {
  build("longjmp.c");
  scratch.run("pt2calls simulate --start-at jump -- ./sample");
  EXPECT_THAT(scratch.run("pt2calls | grep -m1 ' jump '"), HasSubstr("(guess)"));
  EXPECT_EQ(rows("--callers jump").count("main"), 0);
  EXPECT_EQ(rows("--callers jump")["recurse"]["calls"], 3);
}

TEST_F(Doubt, AThreadThatIsStillBlockedAtTheEndHasItsTimeOffTheCpu) {
  build("idle_thread.c");
  scratch.run("qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data,cpus=1 ./sample");
  auto found = rows("");
  EXPECT_GE(found["idle"]["off_cpu_ns"], found["work"]["total_ns"]);
  EXPECT_LE(found["idle"]["off_cpu_ns"], found["idle"]["total_ns"]);
}

TEST_F(Doubt, StrictSaysWhyItFailedEvenWhenQuiet) {
  record("hello.c", "-O2", "overflow_every=1000,loss_length=50");
  const Outcome outcome = scratch.try_run("pt2calls --strict --quiet");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("--strict.*gaps? \\(overflow\\)"));
}

TEST_F(Doubt, TraceAfterAThreadsExitIsStillInBalance) {
  record("threads.c", "-O2", "cpus=1");
  PerfFile file(scratch.read("perf.data"));
  // Each record ends with its time, its CPU and its event's id.
  const auto time_at = [](const PerfFile::Entry& entry) { return entry.body.size() - 24; };
  const PerfFile::Entry& fork = file.first(PERF_RECORD_FORK);
  const auto early = fork.get<uint64_t>(time_at(fork));
  for (PerfFile::Entry& entry : file.records) {
    if (entry.type == PERF_RECORD_EXIT)
      entry.set(time_at(entry), (early + entry.get<uint64_t>(time_at(entry))) / 2);
  }
  scratch.write("perf.data", file.bytes());
  std::map<int32_t, int> depths;
  size_t enters = 0;
  for (const json& record : records_in(scratch.run("pt2calls -f jsonl"))) {
    if (!record.contains("via")) continue;
    enters += record["kind"] == "enter" ? 1 : 0;
    ASSERT_GE(depths[record["tid"]] += record["kind"] == "enter" ? 1 : -1, 0);
  }
  EXPECT_GT(enters, 100);
  for (const auto& [tid, depth] : depths) EXPECT_EQ(depth, 0) << tid;
}

}  // namespace
}  // namespace pt2calls::test
