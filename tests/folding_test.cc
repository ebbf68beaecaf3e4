// Totals and queries take short cuts past most calls. These tests work out the same answers from
// the whole list of calls, on recordings that are long enough to be cut into many ranges.

#include <map>

#include "pt2calls/pt2calls.h"
#include "query/trace.h"
#include "tests/checks.h"

namespace pt2calls::test {
namespace {

struct Workload {
  std::string name;
  std::string settings;
  std::string command;
  std::string function;  // It is called often, and calls others.
};

void PrintTo(const Workload& workload, std::ostream* out) { *out << workload.name; }

struct ClosedCall {
  std::string function;
  std::string stack;  // As a folded stack spells it.
  int32_t tid = 0;
  bool is_counted = false;
  bool is_outermost = false;
  uint64_t start_ns = 0;
  uint64_t start_insns = 0;
  uint64_t ns = 0;
  uint64_t insns = 0;
  uint64_t callee_ns = 0;
  uint64_t callee_insns = 0;
  bool is_whole = false;  // Its call and its return were both seen.
};

class Folding : public ProductTest, public ::testing::WithParamInterface<Workload> {
 protected:
  void SetUp() override {
    build("workloads/crowd.c", "-O2 -fno-builtin -pthread");
    scratch.run(fmt::format("qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,psb_bytes=1024,{} {}",
                            GetParam().settings, GetParam().command));
  }

  [[nodiscard]] std::vector<ClosedCall> calls(const Selection& selection = {}) const {
    Reader reader(scratch.path("perf.data"), {.selection = selection});
    std::vector<ClosedCall> closed;
    std::map<int32_t, std::vector<ClosedCall>> stacks;
    std::map<std::pair<int32_t, uint32_t>, int> open_frames;
    reader.read([&](const Event& event) {
      if (event.kind > Event::Kind::kTailExit) return;
      std::vector<ClosedCall>& stack = stacks[event.tid];
      int& frames = open_frames[{event.tid, event.function}];
      const uint64_t time = event.time_ns.value_or(0);
      if (event.kind == Event::Kind::kEnter) {
        const std::string& name = reader.function(event.function).name;
        stack.push_back({name, stack.empty() ? name : stack.back().stack + ";" + name, event.tid,
                         counts_as_call(event.via), frames++ == 0, time, event.insns});
        return;
      }
      --frames;
      ClosedCall& call = closed.emplace_back(std::move(stack.back()));
      stack.pop_back();
      call.is_whole = call.is_counted && event.via == Via::kReturn && !event.guess;
      call.ns = time - call.start_ns;
      call.insns = event.insns - call.start_insns;
      if (stack.empty()) return;
      stack.back().callee_ns += call.ns;
      stack.back().callee_insns += call.insns;
    });
    return closed;
  }

  [[nodiscard]] size_t instructions_listed(const std::string& options) const {
    return std::stoul(scratch.run("pt2calls insns " + options + " | grep -vc '^\\['"));
  }
};

TEST_P(Folding, TheReportHasTheSumsOfTheCalls) {
  using Sums = std::map<std::pair<std::string, std::string>, uint64_t>;
  Sums expected;
  for (const ClosedCall& call : calls()) {
    expected[{call.function, "calls"}] += call.is_counted ? 1 : 0;
    expected[{call.function, "total_ns"}] += call.is_outermost ? call.ns : 0;
    expected[{call.function, "insns"}] += call.is_outermost ? call.insns : 0;
    expected[{call.function, "self_ns"}] += call.ns - call.callee_ns;
    expected[{call.function, "self_insns"}] += call.insns - call.callee_insns;
  }
  Sums found;
  const json report = run_for_json("pt2calls report -f json");
  for (const json& row : report["functions"]) {
    for (const char* key : {"calls", "total_ns", "insns", "self_ns", "self_insns"})
      found[{row["function"], key}] += row[key].get<uint64_t>();
  }
  ASSERT_GT(expected.at({GetParam().function, "calls"}), 50);
  EXPECT_THAT(found, ::testing::ContainerEq(expected));
  // A filter makes the report take each call by itself, which covers the other columns.
  EXPECT_EQ(json::diff(report, run_for_json("pt2calls report -f json --depth 1000000")),
            json::array());
}

TEST_P(Folding, FoldedStacksHaveTheOwnTimesOfTheCalls) {
  std::map<std::string, uint64_t> expected;
  for (const ClosedCall& call : calls()) {
    if (call.ns > call.callee_ns) expected[call.stack] += call.ns - call.callee_ns;
  }
  std::map<std::string, uint64_t> found;
  for (const std::string& line :
       lines_of(scratch.run("pt2calls -f folded | sed 's/ (guess)//g'"))) {
    const size_t space = line.rfind(' ');
    if (!line.starts_with('#')) found[line.substr(0, space)] += std::stoul(line.substr(space));
  }
  EXPECT_THAT(found, ::testing::ContainerEq(expected));
}

TEST_P(Folding, SlowestFindsTheLongestOfAllCalls) {
  const auto durations = [&](uint64_t slowest) {
    std::vector<uint64_t> all;
    for (const ClosedCall& call : calls({.roots = {GetParam().function}, .slowest = slowest})) {
      if (call.stack == GetParam().function) all.push_back(call.ns);
    }
    std::ranges::sort(all, std::greater());
    return all;
  };
  std::vector<uint64_t> expected = durations(0);
  expected.resize(5);
  EXPECT_EQ(durations(5), expected);
}

TEST_P(Folding, InsnsListsAsManyInstructionsAsTheChosenCallsRan) {
  const auto instructions_in = [&](const Selection& selection) {
    size_t sum = 0;
    for (const ClosedCall& call : calls(selection)) sum += call.insns - call.callee_insns;
    return sum;
  };
  const std::string& function = GetParam().function;
  EXPECT_EQ(instructions_listed("--slowest 3 --root " + function),
            instructions_in({.roots = {function}, .slowest = 3}));
  EXPECT_EQ(instructions_listed("--root " + function), instructions_in({.roots = {function}}));
}

TEST_P(Folding, InsnsFindsTheSlowestCallEvenIfItBeganBeforeThePeriod) {
  std::vector<ClosedCall> all = calls();
  const uint64_t origin = std::ranges::min(all, {}, &ClosedCall::start_ns).start_ns;
  std::erase_if(all, [&](const ClosedCall& call) {
    return call.function != GetParam().function || !call.is_whole;
  });
  // The quickest call is one that nothing interrupted, so its middle third has instructions.
  const ClosedCall call = std::ranges::min(all, {}, &ClosedCall::ns);
  const uint64_t from = call.start_ns - origin + (call.ns / 3);
  for (const std::string option : {"--time", "--seek"}) {
    EXPECT_THAT(
        scratch.run(fmt::format("pt2calls insns {} {}ns,{}ns --tid {} --root {} --slowest 1",
                                option, from, from + (call.ns / 3), call.tid, call.function)),
        ::testing::StartsWith(fmt::format("[thread: {} ", call.tid)))
        << option;
  }
}

// Without a filter, the log is written straight from the transfers.
TEST_P(Folding, TheXrayLogIsTheSameAsFromRecords) {
  scratch.run("pt2calls -f xray -o direct; pt2calls -f xray --depth 1000000 -o filtered");
  EXPECT_EQ(scratch.run("cksum <direct"), scratch.run("cksum <filtered"));
}

TEST_P(Folding, OutputIsTheSameForAnyNumberOfJobs) {
  for (const std::string& view : std::vector<std::string>{
           "report -f json", "-f flame", "-f tree", "-f xray", "-f jsonl --time 300us,600us",
           "-f jsonl --seek 300us,600us", "--slowest 3 --root " + GetParam().function}) {
    const auto digest = [&](int jobs) {
      return scratch.run(fmt::format("pt2calls {} --jobs {} -o out; cksum out", view, jobs));
    };
    const std::string expected = digest(1);
    EXPECT_EQ(digest(2), expected) << view;
    EXPECT_EQ(digest(19), expected) << view;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Workloads, Folding,
    ::testing::Values(Workload{"Overlapping", "cpus=6", "./sample together 6 20", "snprintf"},
                      Workload{"Migrating", "cpus=3,migrate_every=2,interrupt_every=3000,cyc=1",
                               "./sample together 5 20", "snprintf"},
                      Workload{"Lossy", "cpus=4,skip=200000,overflow_every=50000",
                               "./sample together 4 30", "snprintf"}),
    ::testing::PrintToStringParamName());

using Residues = ProductTest;

// The index names a gap by its place in a residue, and a period's edge must not move it.
TEST_F(Residues, AreTheSameWithCheckpoints) {
  build("workloads/plt_loop.c", "-O2 -fno-builtin");
  scratch.run(
      "qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data,psb_bytes=64 ./sample 50000");
  Trace trace(scratch.path("perf.data"), {});
  const auto residue_with = [&](const std::vector<PerfTime>& checkpoints) {
    DecodeContext decoding(trace.recording(), trace.symbolizer(), {.checkpoints = checkpoints});
    RangeFolder folder(trace.recording(), trace.symbolizer(), {});
    std::vector<std::pair<TransferKind, uint64_t>> steps;
    for (const TraceRange& range : RangeLayout(trace.recording(), {}, kLongestRange).ranges) {
      Residue residue;
      TransferList unused;
      folder.fold({range, decoding, &residue}, unused);
      for (const Transfer& transfer : residue.transfers) {
        if (!transfer.is_detail()) steps.emplace_back(transfer.kind, transfer.time.value);
      }
    }
    return steps;
  };
  const auto expected = residue_with({});
  ASSERT_THAT(expected, Not(IsEmpty()));
  std::vector<PerfTime> edges;
  const uint64_t step = (expected.back().second - expected.front().second) / 3000;
  for (uint64_t time = expected.front().second; time < expected.back().second; time += step)
    edges.push_back({time});
  EXPECT_TRUE(residue_with(edges) == expected);
}

}  // namespace
}  // namespace pt2calls::test
