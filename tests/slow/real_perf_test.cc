// The real perf and kernel make a recording in each mode, in a virtual machine. These tests hold
// them against `perf script`, thread by thread, and against what the programs are known to do.

#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/text.h"
#include "pt2calls/pt2calls.h"
#include "tests/checks.h"
#include "tests/slow/vm_recordings.h"

namespace pt2calls::test {
namespace {

using ::testing::AllOf;

// What we decoded of one thread.
struct DecodedThread {
  // The low bits of each call instruction's address, which loading does not change.
  std::vector<uint64_t> call_sites;
  std::map<std::string, size_t> calls;
  std::multiset<GapCause> gap_causes;
  std::map<std::string, size_t> unmarked_exits;
  // A letter for each of the service's steps, with a new text after each gap and each guess.
  std::vector<std::string> steps{""};

  // Each request has three steps or a few more.
  [[nodiscard]] bool has_mostly_unmarked_steps() const {
    return 2 * fmt::to_string(fmt::join(steps, "")).size() >= 3 * calls_of("parse");
  }
  [[nodiscard]] size_t calls_of(const std::string& name) const {
    return calls.contains(name) ? calls.at(name) : 0;
  }
};
using Threads = std::map<int32_t, DecodedThread>;

constexpr uint64_t kPageSize = 4096;

Threads decode(const std::string& mode) {
  static const std::map<std::string, char> kSteps{{"parse", 'p'},
                                                  {"compute", 'c'},
                                                  {"reply", 'r'},
                                                  {"usleep@plt", 's'},
                                                  {"sched_yield@plt", 'y'}};
  Options options{.search = {.build_id_cache = recordings().path(".debug")}};
  // A killed perf has not said which kernel it ran on.
  if (mode == "killed")
    options.search.vdso_files = lines_of(recordings().run("ls $PWD/.debug/*vdso*/*/vdso"));
  Reader reader(recordings().path(mode + ".data"), options);
  Threads threads;
  reader.read([&](const Event& event) {
    DecodedThread& thread = threads[event.tid];
    if (event.kind == Event::Kind::kGap) thread.gap_causes.insert(event.cause);
    if (event.kind == Event::Kind::kGap || event.guess) thread.steps.emplace_back();
    if (event.kind == Event::Kind::kExit && !event.guess)
      ++thread.unmarked_exits[reader.function(event.function).name];
    if (event.kind != Event::Kind::kEnter || event.via != Via::kCall || !event.call_site) return;
    const std::string& name = reader.function(event.function).name;
    thread.call_sites.push_back(*event.call_site % kPageSize);
    ++thread.calls[name];
    if (kSteps.contains(name) && !event.guess) thread.steps.back() += kSteps.at(name);
  });
  return threads;
}

Threads workers_in(Threads threads) {
  std::erase_if(threads, [](const auto& thread) { return thread.second.calls_of("mix") == 0; });
  return threads;
}

// What a worker of service.c does for so many requests.
std::string steps_of_requests(size_t count) {
  std::string steps;
  for (size_t request = 0; request < count; ++request)
    steps += std::string("pcr") + (request % 16 == 0 ? "y" : "") + (request % 128 == 0 ? "s" : "");
  return steps;
}

std::map<int32_t, std::vector<uint64_t>> call_sites_in(const PerfDecoding& decoding) {
  std::map<int32_t, std::vector<uint64_t>> sites;
  for (const auto& [tid, calls] : decoding.calls_by_tid) {
    for (const PerfCall& call : calls) {
      const bool is_in_kernel = call.from.value >> 63 != 0;
      if (!is_in_kernel) sites[tid].push_back(call.from.value % kPageSize);
    }
  }
  return sites;
}

// But for a few, because each decoder goes its own way for a few calls at the edge of a hole.
bool lies_within(std::vector<uint64_t> part, std::vector<uint64_t> whole) {
  std::ranges::sort(part);
  std::ranges::sort(whole);
  std::vector<uint64_t> extra;
  std::ranges::set_difference(part, whole, std::back_inserter(extra));
  return extra.size() <= 20 + (part.size() / 50);
}

std::string test_name(const std::string& mode) {
  std::string name = mode;
  std::ranges::replace_if(name, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

// How much of `perf script`'s result can be trusted in a mode.
enum class Perf : uint8_t {
  kIsRight,
  kLosesCalls,  // What it finds is in the right thread, though.
  kGuesses,     // It mixes threads up, or decodes on through lost trace or with the wrong vdso.
  kFails,
};

struct Mode {
  std::string name;
  Perf perf = Perf::kIsRight;
  std::set<GapCause> causes;  // That the program's threads may have.
};

void PrintTo(const Mode& mode, std::ostream* out) { *out << test_name(mode.name); }

class RealPerf : public ::testing::TestWithParam<Mode> {
 protected:
  static void expect_perf_to_agree(const Threads& threads) {
    if (GetParam().perf == Perf::kFails) return;
    const PerfDecoding decoding = decode_with_perf(recordings(), GetParam().name + ".data");
    // perf 6.1 crashes now and then on a trace with holes, and then has nothing to compare. It may
    // not on a whole one.
    if (decoding.has_crashed && GetParam().perf != Perf::kIsRight) return;
    auto perfs = call_sites_in(decoding);
    size_t our_total = 0;
    size_t perfs_total = 0;
    for (const auto& [tid, thread] : threads) {
      const std::vector<uint64_t>& ours = thread.call_sites;
      our_total += ours.size();
      perfs_total += perfs[tid].size();
      const std::string counts =
          fmt::format("thread {}: {} calls, and perf has {}", tid, ours.size(), perfs[tid].size());
      EXPECT_TRUE(GetParam().perf != Perf::kIsRight || ours == perfs[tid]) << counts;
      EXPECT_TRUE(GetParam().perf != Perf::kLosesCalls || lies_within(perfs[tid], ours)) << counts;
    }
    EXPECT_GT(our_total, perfs_total / 8);
    EXPECT_GT(perfs_total, our_total / 8);
  }
};

using WholeService = RealPerf;

TEST_P(WholeService, HasEveryRequestInItsOwnThread) {
  const Threads workers = workers_in(decode(GetParam().name));
  ASSERT_EQ(workers.size(), 3);
  for (const auto& [tid, worker] : workers) {
    EXPECT_THAT(worker.gap_causes, IsEmpty()) << tid;
    EXPECT_TRUE(worker.steps == std::vector{steps_of_requests(400)}) << tid;
    EXPECT_EQ(worker.calls_of("mix"), 400 * 8) << tid;
  }
  expect_perf_to_agree(workers);
}

INSTANTIATE_TEST_SUITE_P(Modes, WholeService,
                         ::testing::Values(Mode{"default"}, Mode{"cyc"}, Mode{"noretcomp"},
                                           Mode{"late-tips"}, Mode{"all-cpus"},
                                           Mode{"other-events"}, Mode{"snapshot-at-exit"},
                                           Mode{"compressed", Perf::kGuesses},
                                           Mode{"buildid-mmap", Perf::kGuesses},
                                           Mode{"pipe", Perf::kFails}),
                         ::testing::PrintToStringParamName());

using CoarseTimes = RealPerf;

// Two threads that stop at the same address cannot be told apart without times.
TEST_P(CoarseTimes, LoseNoCallAndMarkThoseThatMayBeAnotherThreads) {
  const Threads workers = workers_in(decode(GetParam().name));
  size_t requests = 0;
  for (const auto& [tid, worker] : workers) {
    requests += worker.calls_of("handle");
    for (const std::string& steps : worker.steps)
      EXPECT_THAT(steps_of_requests(400), HasSubstr(steps)) << tid;
    EXPECT_FALSE(worker.gap_causes.contains(GapCause::kMismatch));
  }
  EXPECT_EQ(requests, 3 * 400);
  expect_perf_to_agree(workers);
}

INSTANTIATE_TEST_SUITE_P(Modes, CoarseTimes,
                         ::testing::Values(Mode{"mtc_period=9", Perf::kGuesses},
                                           Mode{"mtc=0", Perf::kGuesses},
                                           Mode{"tsc=0", Perf::kFails}),
                         ::testing::PrintToStringParamName());

using OneThread = RealPerf;

TEST_P(OneThread, HasEveryRequest) {
  Threads threads = decode(GetParam().name);
  std::erase_if(threads, [](const auto& thread) { return thread.second.call_sites.empty(); });
  ASSERT_EQ(threads.size(), 1);
  const DecodedThread& thread = threads.begin()->second;
  EXPECT_EQ(thread.calls_of("handle_request"), 20);
  EXPECT_EQ(thread.calls_of("rebuild_index"), 1);
  EXPECT_THAT(thread.gap_causes, IsEmpty());
  expect_perf_to_agree(threads);
}

INSTANTIATE_TEST_SUITE_P(Modes, OneThread,
                         ::testing::Values(Mode{"per-thread"}, Mode{"per-thread-tsc=0"},
                                           Mode{"ordinary-user"},
                                           Mode{"kernel", Perf::kLosesCalls}),
                         ::testing::PrintToStringParamName());

using PartOfService = RealPerf;

// A hole with no gap would put two yields or two sleeps at a wrong distance from each other.
TEST_P(PartOfService, HasAGapWithItsCauseAtEachHole) {
  const Threads workers = workers_in(decode(GetParam().name));
  const std::string unbroken = steps_of_requests(100'000);
  for (const auto& [tid, worker] : workers) {
    for (const std::string& steps : worker.steps)
      EXPECT_NE(unbroken.find(steps), std::string::npos) << "a hole in thread " << tid;
    EXPECT_TRUE(worker.has_mostly_unmarked_steps()) << tid;
    EXPECT_FALSE(worker.gap_causes.contains(GapCause::kMismatch));
    EXPECT_THAT(worker.gap_causes, ::testing::Each(::testing::AnyOfArray(GetParam().causes)))
        << tid;
  }
  EXPECT_THAT(workers, Not(IsEmpty()));
  expect_perf_to_agree(workers);
}

// Where perf attaches, it turns the CPUs on and off one at a time while the threads run. One that
// is on a CPU that is off meanwhile has a pause.
INSTANTIATE_TEST_SUITE_P(
    Modes, PartOfService,
    ::testing::Values(
        Mode{"truncated", Perf::kGuesses, {GapCause::kTruncated}},
        Mode{"overflows", Perf::kLosesCalls, {GapCause::kOverflow}},
        Mode{"lost-records", Perf::kGuesses, {GapCause::kTruncated}},
        Mode{"one-cpu", Perf::kLosesCalls, {GapCause::kFiltered}},
        Mode{"wrapped-rings", Perf::kLosesCalls, {GapCause::kSnapshot}},
        Mode{"snapshots", Perf::kLosesCalls, {GapCause::kSnapshot, GapCause::kPaused}},
        Mode{"attached", Perf::kLosesCalls, {GapCause::kPaused}},
        Mode{"attached-all-cpus", Perf::kLosesCalls, {GapCause::kPaused}},
        Mode{"attached-per-thread", Perf::kLosesCalls},
        Mode{"killed", Perf::kFails, {GapCause::kTruncated, GapCause::kPaused}},
        Mode{"later-output", Perf::kGuesses, {GapCause::kTruncated, GapCause::kPaused}}),
    ::testing::PrintToStringParamName());

Outcome strict_report(const std::string& mode) {
  return recordings().try_run("pt2calls report --strict " + mode + ".data");
}

// Each pair of modes differs by just what the warning advises.
TEST(RealPerfRemedies, WorkWhenTheyAreFollowed) {
  struct Remedy {
    std::string mode, cause, advice, mode_with_remedy;
  };
  for (const Remedy& remedy :
       std::vector<Remedy>{{"truncated", "(truncated)", "-m,64M", "larger-buffers"},
                           {"lost-records", "perf lost", "-m 1024", "more-room"},
                           {"one-cpu", "(filtered)", "without -C", "default"},
                           {"wrapped-rings", "wrapped", "-m,64M", "snapshot-at-exit"},
                           {"snapshots", "(snapshot)", "without -S", "attached-per-thread"},
                           {"paused", "(paused)", "do not pause", "default"},
                           {"no-snapshot", "snapshot", "-Se", "snapshot-at-exit"}}) {
    SCOPED_TRACE(remedy.mode);
    const Outcome before = strict_report(remedy.mode);
    EXPECT_NE(before.status, 0);
    EXPECT_THAT(before.err, AllOf(HasSubstr(remedy.cause), HasSubstr(remedy.advice)));
    const Outcome after = strict_report(remedy.mode_with_remedy);
    EXPECT_NE(after.status, 2);
    EXPECT_THAT(after.err, Not(HasSubstr(remedy.cause)));
  }
}

TEST(RealPerfRemedies, FinerTimeStampsEndTheDoubtAboutThreads) {
  EXPECT_THAT(strict_report("mtc=0").err, HasSubstr("intel_pt/mtc,mtc_period=3/u"));
  EXPECT_THAT(strict_report("tsc=0").err, HasSubstr("without tsc=0"));
  EXPECT_THAT(strict_report("mtc,mtc_period=3").err, IsEmpty());
}

TEST(RealPerfRemedies, PerThreadDoesNotFollowLaterThreads) {
  const Threads threads = decode("later-threads");
  EXPECT_THAT(workers_in(threads), IsEmpty());
  EXPECT_EQ(threads.begin()->second.calls_of("pthread_create@plt"), 3);
}

TEST(RealPerfRemedies, AFileFilterDoesNotWorkOnAllCpus) {
  EXPECT_THAT(recordings().read("filter-all-cpus.log"), HasSubstr("failed to set filter"));
}

TEST(RealPerfControl, EachPauseIsAGap) {
  const DecodedThread thread = decode("paused").begin()->second;
  EXPECT_THAT(thread.gap_causes, AllOf(::testing::SizeIs(3), ::testing::Each(GapCause::kPaused)));
  EXPECT_EQ(thread.calls_of("before"), 3);
  EXPECT_EQ(thread.calls_of("unseen"), 0);
  EXPECT_EQ(thread.calls_of("after"), 1);
}

// An ordinary user gets no records of perf's own thread, and so none that show a pause.
TEST(RealPerfControl, ACallThatMayHideAPauseIsAGuess) {
  DecodedThread thread = decode("users-paused").begin()->second;
  EXPECT_EQ(thread.calls_of("tell_perf"), 3);
  EXPECT_EQ(thread.unmarked_exits["tell_perf"], 0);
  EXPECT_EQ(thread.unmarked_exits["before"], 3);
  EXPECT_THAT(strict_report("users-paused").err, HasSubstr("a pause would not show"));
}

TEST(RealPerfFilter, ShowsEachCallOfTheFunction) {
  EXPECT_EQ(recordings().run("pt2calls report --quiet filter.data -f csv --sort name | "
                             "cut -d, -f1,4 | grep -e look_up -e rebuild -e parse"),
            "look_up,20\nrebuild_index,1\n");
}

// The thirteenth request is the one that rebuilds the index.
TEST(RealPerfFilter, ATraceStopEndsTheTraceAtTheFunction) {
  const DecodedThread thread = decode("tracestop").begin()->second;
  EXPECT_GE(thread.calls_of("handle_request"), 13);
  EXPECT_EQ(thread.calls_of("qsort@plt"), 0);
  EXPECT_FALSE(thread.gap_causes.contains(GapCause::kMismatch));
  EXPECT_THAT(recordings().run("perf script -D -i tracestop.data"), HasSubstr("TraceSTOP"));
}

using SoftwareInterrupts = RealPerf;

TEST_P(SoftwareInterrupts, GoOnAfterTheInstruction) {
  const Threads threads = decode(GetParam().name);
  const DecodedThread& thread = threads.begin()->second;
  EXPECT_EQ(thread.calls_of("handled"), 2);
  EXPECT_EQ(thread.calls_of("resumed"), 2);
  EXPECT_THAT(thread.gap_causes, IsEmpty());
  expect_perf_to_agree(threads);
}

INSTANTIATE_TEST_SUITE_P(Modes, SoftwareInterrupts,
                         ::testing::Values(Mode{"traps"}, Mode{"fup-after-int"}),
                         ::testing::PrintToStringParamName());

TEST(RealPerfFiles, APipeCanBeReadFromStandardInput) {
  expect_same_text(recordings().run("cat pipe.data | pt2calls report -f csv -"),
                   recordings().run("pt2calls report -f csv pipe.data"));
}

TEST(RealPerfFiles, AKilledPerfIsNamed) {
  EXPECT_THAT(strict_report("killed").err, HasSubstr("perf did not finish"));
}

TEST(RealPerfFiles, BuildIdsInMappingsAreRead) {
  EXPECT_THAT(recordings().run("pt2calls info buildid-mmap.data"),
              HasSubstr(recordings().run("readelf -n service | grep -o '[0-9a-f]\\{40\\}'")));
}

TEST(RealPerfRefusals, NameTheCause) {
  for (const char* mode : {"branch=0", "notnt", "aux-sample"}) {
    const Outcome outcome = strict_report(mode);
    EXPECT_EQ(outcome.status, 2) << mode;
    EXPECT_THAT(outcome.err.substr(outcome.err.find(".data")), HasSubstr(mode));
  }
}

}  // namespace
}  // namespace pt2calls::test
