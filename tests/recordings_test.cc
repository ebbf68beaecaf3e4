// What the views say of whole recordings, and the encodings that perf or libipt cannot read.

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class Recordings : public ProductTest {
 protected:
  [[nodiscard]] Capture capture(const std::string& source, const std::string& flags,
                                const std::string& start) const {
    build(source, flags);
    return {scratch, {"./sample"}, start};
  }

  [[nodiscard]] StackScore score(const Capture& run, const std::string& settings) const {
    const auto truth = run.encode(settings, scratch.path("perf.data"));
    const SearchPaths search{.build_id_cache = scratch.path(".debug")};
    Trace trace(scratch.path("perf.data"), {search});
    return score_stacks(trace, *truth, search, false);
  }

  void expect_exact(const Capture& run, const std::string& settings) const {
    const StackScore result = score(run, settings);
    EXPECT_EQ(result.first_fault, "") << settings;
    EXPECT_EQ(result.exact, result.true_calls) << settings;
    EXPECT_EQ(result.gaps, 0) << settings;
  }
};

TEST_F(Recordings, AWholeRunFromTheDynamicLinkerOnIsExact) {
  const Capture run = capture("hello.c", "-O2", "");
  for (const char* settings :
       {"", "mtc=0,psb_bytes=2048", "tsc=0,per_thread", "per_thread,untimed_sideband",
        "mtc_period=9", "cyc,deferred_tips,split_packets,chunk_bytes=30",
        "lasting_returns,popping_returns"}) {
    expect_exact(run, settings);
  }
  expect_exact(run, "");
  const std::vector<json> records = records_in(scratch.run("pt2calls -f jsonl"));
  EXPECT_EQ(records.at(3)["via"], "start");
  EXPECT_EQ(records.at(3)["module"], "ld-linux-x86-64.so.2");
  EXPECT_EQ(records.back()["insns"], run.run().steps().size());
}

TEST_F(Recordings, RetpolinesDecodeWhereAnUncompressedReturnPops) {
  expect_exact(capture("retpolines.c", "-O2 -mindirect-branch=thunk -fcf-protection=none", "main"),
               "popping_returns");
}

TEST_F(Recordings, ThreadsAreToldApartWithoutMtc) {
  expect_exact(capture("threads.c", "-O2", "main"),
               "mtc=0,cpus=2,migrate_every=3,system_wide,psb_bytes=2048");
}

TEST_F(Recordings, AThreadThatMigratesInASystemCallNeedsNoTimesInTheSideband) {
  expect_exact(capture("system_calls.c", "-O2", "main"), "cpus=2,migrate_every=4,untimed_sideband");
}

TEST_F(Recordings, ThirtyTwoBitProgramsDecode) {
  expect_exact(capture("hello.c", "-O2 -m32", "main"), "psb_bytes=100,interrupt_every=200");
  const std::string tree = scratch.run("pt2calls");
  EXPECT_THAT(tree, HasSubstr("printf@plt -> printf  [libc.so.6]"));
  EXPECT_THAT(tree, HasSubstr("__kernel_vsyscall  [vdso]"));
  expect_same_text(scratch.run("pt2calls --engine libipt"), tree);
}

TEST_F(Recordings, ATraceThatStartsDeepInAStackOpensWithItsCallers) {
  const Capture run = capture("cold.c", "-O2", "complain");
  expect_exact(run, "");
  EXPECT_THAT(scratch.run("pt2calls | cut -c15- | sed -n 4,7p"),
              "__libc_start_call_main  [libc.so.6] (already running) (did not return)\n"
              "  main  [sample] (already running)\n"
              "    check  [sample] (already running)\n"
              "      complain  [sample]\n");
}

TEST_F(Recordings, TimesAreTheSimulatedOnes) {
  const Capture run = capture("threads.c", "-O2", "main");
  // The tolerances are an MTC period, and the few branches that one TNT packet holds.
  for (const auto& [settings, tolerance_ns] : {std::pair("cpus=1,interrupt_every=700", 340),
                                               std::pair("cpus=1,cyc,interrupt_every=700", 20)}) {
    const auto truth = run.encode(fmt::format("{},uneven=0", settings), scratch.path("perf.data"));
    std::map<std::pair<int32_t, uint64_t>, int64_t> true_times;
    for (const TrueStacks::Thread& thread : truth->threads()) {
      for (const TrueCall& call : thread.calls)
        true_times[{thread.tid, call.insns}] = static_cast<int64_t>(call.time.value);
    }
    int64_t worst = 0;
    for (const json& record : records_in(scratch.run("pt2calls -f jsonl"))) {
      if (record.value("via", "") != "call") continue;
      worst = std::max(worst, std::abs(record["time_ns"].get<int64_t>() -
                                       true_times.at({record["tid"], record["insns"]})));
    }
    EXPECT_LE(worst, tolerance_ns) << settings;
  }
}

TEST_F(Recordings, JsonlHasTheDocumentedFields) {
  record("threads.c", "-O2", "cpus=1");
  const std::vector<json> records = records_in(scratch.run("pt2calls -f jsonl"));
  EXPECT_EQ(records.front(),
            json::parse(R"({"kind":"header","version":1,"clock":"simulated","simulated":true})"));
  const auto keys_of = [](const json& record) {
    std::string keys;
    for (const auto& item : record.items()) keys += item.key() + " ";
    return keys;
  };
  const std::map<std::string, std::string> expected{
      {"thread", "comm kind parent pid tid "},
      {"module", "build_id kind module path "},
      {"enter",
       "address call_site cpu function insns kind module off_cpu_ns pid stack tid time_ns via "},
      {"exit", "address cpu function insns kind module off_cpu_ns pid stack tid time_ns via "},
      {"tail-exit",
       "address cpu function insns kind module off_cpu_ns pid stack tid time_ns via "}};
  std::set<std::string> modules;
  std::vector<json> threads;
  for (const json& record : std::span(records).subspan(1)) {
    ASSERT_EQ(keys_of(record), expected.at(record["kind"]));
    if (record["kind"] == "module") modules.insert(record["module"]);
    if (record["kind"] == "thread") threads.push_back(record);
    ASSERT_TRUE(!record.contains("module") || modules.contains(record["module"]));
  }
  ASSERT_EQ(threads.size(), 3);
  EXPECT_EQ(threads[0]["comm"], "sample");
  EXPECT_EQ(threads[2]["parent"], threads[0]["tid"]);
  EXPECT_GT(records.back()["off_cpu_ns"], 0);
}

TEST_F(Recordings, EveryViewSaysThatItIsSimulated) {
  record("cold.c");
  for (const std::string view : {"", "-f jsonl", "-f xray", "-f xray-yaml", "report",
                                 "report -f csv", "report -f json", "info", "info -f json"}) {
    EXPECT_THAT(scratch.run("pt2calls " + view), HasSubstr("simulated")) << view;
  }
}

TEST_F(Recordings, TheReportAddsUp) {
  record("longjmp.c");
  const json report = run_for_json("pt2calls report -f json");
  std::map<std::string, json> rows;
  uint64_t self_insns = 0;
  for (const json& row : report["functions"]) {
    rows[row["function"]] = row;
    self_insns += row["self_insns"].get<uint64_t>();
  }
  EXPECT_EQ(rows["recurse"]["calls"], 9);
  EXPECT_EQ(rows["landed"]["calls"], 4);
  EXPECT_EQ(rows["landed"]["insns"], 4);  // It is a bare `ret`.
  EXPECT_EQ(rows["main"]["calls"], 1);
  EXPECT_LT(rows["recurse"]["total_ns"], rows["main"]["total_ns"]);
  EXPECT_EQ(report["functions"][0]["insns"], self_insns);
  EXPECT_THAT(scratch.run("pt2calls info"),
              ::testing::ContainsRegex("[0-9]+ enters = [0-9]+ returned \\+ [0-9]+ left by a tail "
                                       "call \\+ [0-9]+ unwound \\+ [0-9]+ open at the end"));
}

TEST_F(Recordings, LossesAreGapsWithAdvice) {
  record("hello.c", "-O2", "overflow_every=1000,truncate_every=1500,loss_length=50");
  const Outcome outcome = scratch.try_run("pt2calls info -f json");
  const json gaps = json::parse(outcome.out)["lost"]["gaps"];
  EXPECT_EQ(gaps["overflow"].dump() + "\n", scratch.run("perf script -D | grep -c ' OVF$'"));
  EXPECT_EQ(gaps["truncated"].dump() + "\n",
            scratch.run("perf script -D 2>/dev/null | grep -c 'PERF_RECORD_AUX .*\\[T\\]'"));
  EXPECT_THAT(outcome.err, ::testing::AllOf(HasSubstr("(overflow)"), HasSubstr("-m,64M")));
}

TEST_F(Recordings, StandardInputIsTheSameAsAFile) {
  record("hello.c");
  expect_same_text(scratch.run("cat perf.data | pt2calls -"), scratch.run("pt2calls"));
}

TEST_F(Recordings, TheQemuPluginsRecordingHasEveryCall) {
  for (const std::string command : {"./sample", "/usr/bin/python3 -S -c pass"}) {
    build("threads.c");
    scratch.run("qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data,migrate_every=9 " +
                command);
    uint64_t calls = 0;
    const json info = run_for_json("pt2calls info --strict -f json");
    for (const json& thread : info["threads"]) calls += thread["enters"]["call"].get<uint64_t>();
    EXPECT_EQ(calls, json::parse(scratch.read("perf.data.totals"))["calls"]);
    EXPECT_EQ(
        std::to_string(calls) + "\n",
        scratch.run("perf script --itrace=ce -F tid,flags,ip | grep -c -e ' call ' -e error"));
    EXPECT_EQ(scratch.run("pt2calls -f xray --jobs 4 | cksum"),
              scratch.run("pt2calls -f xray --engine libipt | cksum"));
  }
}

}  // namespace
}  // namespace pt2calls::test
