// The simulator's clocks, and how near the decoder's times come to them.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "simulator/pace.h"
#include "simulator/simulated_clock.h"
#include "tests/checks.h"

namespace pt2calls::test {
namespace {

double ticks_in_ns(uint64_t ticks) {
  return static_cast<double>(simulated::kClock.to_perf_time(Tsc{ticks}).value);
}

class SimulatedTime : public ProductTest {
 protected:
  struct Errors {
    double worst_ns = 0;
    double mean_ns = 0;
  };

  void SetUp() override { build("workloads/crowd.c", "-O2 -Wl,-z,now"); }

  // How far the decoded time of each call is from the true one.
  [[nodiscard]] Errors errors_with(const Capture& run, const std::string& settings) const {
    const auto truth = run.encode(settings, scratch.path("perf.data"));
    std::map<std::pair<int32_t, uint64_t>, double> true_times;
    for (const TrueStacks::Thread& thread : truth->threads()) {
      for (const TrueCall& call : thread.calls)
        true_times[{thread.tid, call.insns}] = static_cast<double>(call.time.value);
    }
    Errors errors;
    for (const json& record : records_in(scratch.run("pt2calls --strict -f jsonl"))) {
      if (record.value("via", "") != "call") continue;
      const double error = std::abs(record["time_ns"].get<double>() -
                                    true_times.at({record["tid"], record["insns"]}));
      errors.worst_ns = std::max(errors.worst_ns, error);
      errors.mean_ns += error / static_cast<double>(true_times.size());
    }
    return errors;
  }

  // From the first to the last time that any of 16 threads sorts, by perf's reading.
  [[nodiscard]] double seconds_of_sorting(const std::string& settings) const {
    scratch.run(fmt::format(
        "qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data,{} ./sample together 16 150",
        settings));
    EXPECT_EQ(scratch.run("perf script --itrace=e"), "");
    const std::vector<std::string> samples =
        lines_of(scratch.run("perf script --itrace=i5000i --ns -F time,ip,sym | grep -w compare"));
    return std::stod(samples.back()) - std::stod(samples.front());
  }
};

// QEMU's threads take turns on the host's few cores, which must not show.
TEST_F(SimulatedTime, ThreadsOverlap) {
  EXPECT_GT(seconds_of_sorting("cpus=16,overlap=0") / seconds_of_sorting("cpus=16"), 12);
}

TEST_F(SimulatedTime, AThreadsTimeNeverGoesBackAndFollowsItsStart) {
  const Capture run(scratch, {"./sample", "in-turn", "3", "1"}, "main");
  for (const char* settings :
       {"cpus=8", "cpus=8,migrate_every=1,interrupt_every=500", "per_thread"}) {
    const auto truth = run.encode(settings, scratch.path("perf.data"));
    const auto& threads = truth->threads();
    ASSERT_EQ(threads.size(), 3);
    for (const TrueStacks::Thread& thread : threads)
      EXPECT_TRUE(std::ranges::is_sorted(thread.calls, {}, &TrueCall::time)) << settings;
    // The main thread joins each before it goes on.
    EXPECT_LT(threads[1].calls.back().time, threads[2].calls.front().time) << settings;
    EXPECT_LT(threads[2].calls.back().time, threads[0].calls.back().time) << settings;
  }
}

TEST_F(SimulatedTime, DecodedTimesAreNearTheTrueOnes) {
  const Capture run(scratch, {"./sample", "together", "3", "1"}, "main");
  const std::string machine = "cpus=3,interrupt_every=5000,migrate_every=3,";
  const double mtc_period = ticks_in_ns(simulated::kTicksPerCrystalTick << Encoding{}.mtc_period);
  // CYC times the first of the six branches in a TNT packet.
  constexpr double kFewBranchesNs = 30;

  const Errors mtc = errors_with(run, machine + "stall_every=0");
  const Errors cyc = errors_with(run, machine + "stall_every=0,cyc");
  EXPECT_LE(mtc.worst_ns, mtc_period);
  EXPECT_LE(cyc.worst_ns, kFewBranchesNs);

  // No packet says which of the instructions between two branches stalled.
  const double stall = ticks_in_ns(Pace::kLongestStallTicks);
  const Errors stalled_mtc = errors_with(run, machine);
  const Errors stalled_cyc = errors_with(run, machine + "cyc");
  EXPECT_LE(stalled_mtc.worst_ns, mtc_period + stall);
  EXPECT_LE(stalled_cyc.worst_ns, kFewBranchesNs + stall);
  EXPECT_LT(stalled_mtc.mean_ns, mtc_period / 4);
  EXPECT_LT(stalled_cyc.mean_ns, stalled_mtc.mean_ns / 3);

  // The bounds mean something only if the simulator does not share the decoder's assumption.
  const Errors even = errors_with(run, machine + "uneven=0");
  EXPECT_GT(mtc.mean_ns, 2 * even.mean_ns);
  EXPECT_GT(mtc.worst_ns, kFewBranchesNs);
  EXPECT_GT(cyc.worst_ns, 0);
}

}  // namespace
}  // namespace pt2calls::test
