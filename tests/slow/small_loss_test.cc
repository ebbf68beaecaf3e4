// A small loss must cost a small part of the answer. Each test records a real program whole, and
// holds the figures from a damaged recording of the same work against that.

#include <fmt/format.h>

#include <iostream>
#include <map>
#include <utility>

#include "pt2calls/pt2calls.h"
#include "tests/checks.h"

namespace pt2calls::test {
namespace {

struct Program {
  std::string name;
  std::string preparation;
  std::string command;  // $RECORD goes before the program.
  std::vector<std::string> libraries;
  int seeds = 1;
};

void PrintTo(const Program& program, std::ostream* out) { *out << program.name; }

// What a recording says of the code outside one module.
struct Shares {
  struct OfFunction {
    double time = 0;   // With callees, as a share of the whole run.
    double insns = 0;  // With callees, as a share of those outside the module.
    double calls = 0;  // The share of all decoded calls that --root would keep.
  };
  std::map<std::string, OfFunction> functions;
  double mean_depth = 0;
  uint64_t calls = 0;
  uint64_t gaps = 0;
  uint64_t insns = 0;
};

// For a recording of one thread.
Shares shares_in(const std::string& path, const std::string& ignored_module = "") {
  struct Tally {
    bool is_ignored = false;
    bool is_exit = false;
    uint64_t open_frames = 0;
    uint64_t ns = 0;
    uint64_t insns = 0;
    uint64_t calls = 0;
  };
  // The user's own build-id cache may have the library that is meant to be missing.
  Reader reader(path, {.search = {.build_id_cache = path + ".no-cache"}});
  Shares shares;
  std::vector<Tally> tallies;
  std::vector<bool> are_frames_ignored;
  uint64_t depth = 0;
  uint64_t depths = 0;
  std::optional<uint64_t> first_ns;
  uint64_t now = 0;
  uint64_t all_insns = 0;
  // If the call of exit is missed, no later return can show who made it. So counting ends there.
  bool has_exited = false;
  reader.read([&](const Event& event) {
    shares.gaps += event.kind == Event::Kind::kGap ? 1 : 0;
    if (event.kind > Event::Kind::kTailExit) return;
    now = event.time_ns.value_or(0);
    first_ns = first_ns.value_or(now);
    if (event.function == tallies.size()) {
      const FunctionInfo& function = reader.function(event.function);
      tallies.push_back(
          {function.module == ignored_module, !ignored_module.empty() && function.name == "exit"});
    }
    Tally& tally = tallies.at(event.function);
    const bool is_enter = event.kind == Event::Kind::kEnter;
    const uint64_t insns = event.insns - std::exchange(all_insns, event.insns);
    if (!are_frames_ignored.empty() && !are_frames_ignored.back() && !has_exited)
      shares.insns += insns;
    is_enter ? are_frames_ignored.push_back(tally.is_ignored) : are_frames_ignored.pop_back();
    if (tally.is_ignored) return;
    has_exited |= tally.is_exit;
    depth += is_enter ? 1 : -1;
    if (is_enter ? tally.open_frames++ == 0 : --tally.open_frames == 0) {
      tally.ns += is_enter ? -now : now;
      tally.insns += is_enter ? -shares.insns : shares.insns;
      tally.calls += is_enter ? -shares.calls : shares.calls;
    }
    if (!is_enter || event.via != Via::kCall || has_exited) return;
    ++shares.calls;
    depths += depth;
  });
  const auto ratio = [](uint64_t part, uint64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  shares.mean_depth = ratio(depths, shares.calls);
  for (uint32_t id = 0; const Tally& tally : tallies) {
    const FunctionInfo& function = reader.function(id++);
    shares.functions[fmt::format("{} {} {:x}", function.name, function.module, function.address)] =
        {ratio(tally.ns, now - first_ns.value_or(0)), ratio(tally.insns, shares.insns),
         ratio(tally.calls, shares.calls)};
  }
  return shares;
}

class SmallLoss : public ProductTest, public ::testing::WithParamInterface<Program> {
 protected:
  void SetUp() override { scratch.run("mkdir libraries\n" + GetParam().preparation); }

  // The program uses the libraries in that folder. It gets nothing else that could change its run,
  // such as the ignored SIGINT of a suite that was started in the background.
  void record_run(const std::string& name, const std::string& settings) const {
    scratch.run(fmt::format(
        "RECORD=\"env -i --default-signal PYTHONHASHSEED=0 qemu-x86_64 "
        "-E LD_LIBRARY_PATH=libraries -plugin $BUILD/libpt2calls-qemu.so,out={},{}\"\n{}",
        name, settings, GetParam().command));
  }

  // Each function with 1% of either run has the same share in both, within a twentieth of it.
  // `unplaced` is a further share of the run, which any function may have been given.
  static void expect_close(Shares whole, Shares damaged, double Shares::OfFunction::* share,
                           double unplaced) {
    EXPECT_GT(damaged.gaps, 0);
    EXPECT_NEAR(damaged.mean_depth / whole.mean_depth, 1, 0.1);
    // A function that only waits has so few calls that one loss may take a twentieth of them.
    constexpr double kFewCalls = 1e-4;
    for (const auto& [name, found] : damaged.functions) whole.functions.try_emplace(name);
    size_t compared = 0;
    double worst = 0;
    for (const auto& [name, expected] : whole.functions) {
      const Shares::OfFunction& found = damaged.functions[name];
      if (std::max(expected.*share, found.*share) < 0.01) continue;
      ++compared;
      worst = std::max(worst, std::abs(found.*share - expected.*share));
      EXPECT_NEAR(found.*share, expected.*share, (expected.*share / 20) + unplaced) << name;
      EXPECT_GE(found.calls, (expected.calls * 0.95) - kFewCalls - unplaced) << name;
    }
    EXPECT_GT(compared, 20);
    std::cout << fmt::format(
        "{} shares are within {:.2f}% of the run, and the mean depth is {:.1f} for {:.1f}\n",
        compared, worst * 100, damaged.mean_depth, whole.mean_depth);
  }
};

TEST_P(SmallLoss, InOverflowsChangesNoShareByMoreThanATwentieth) {
  // At an even pace, a seed changes only where the losses fall.
  record_run("whole.data", "uneven=0");
  const Shares whole = shares_in(scratch.path("whole.data"));
  // Each of these loses 0.3% of the instructions.
  for (const char* losses :
       {"overflow_every=100000,loss_length=300", "overflow_every=1000000,loss_length=3000"}) {
    for (int seed = 1; seed <= GetParam().seeds; ++seed) {
      const std::string settings = fmt::format("uneven=0,{},seed={}", losses, seed);
      SCOPED_TRACE(settings);
      record_run("lossy.data", settings);
      const Shares lossy = shares_in(scratch.path("lossy.data"));
      EXPECT_GT(lossy.calls, whole.calls / 100 * 99);
      expect_close(whole, lossy, &Shares::OfFunction::time, 0);
    }
  }
}

TEST_P(SmallLoss, OfOneLibraryLeavesTheOtherCodeUnderItsCallers) {
  for (const std::string& library : GetParam().libraries)
    scratch.run("cp /usr/lib/x86_64-linux-gnu/" + library + " libraries");
  record_run("perf.data", "");
  for (const std::string& library : GetParam().libraries) {
    SCOPED_TRACE(library);
    const Shares whole = shares_in(scratch.path("perf.data"), library);
    scratch.run("mv libraries/" + library + " .");
    const Shares damaged = shares_in(scratch.path("perf.data"), library);
    EXPECT_GT(damaged.calls, whole.calls / 100 * 95);
    // After a call into the library the decoder may miss the return, and some known code with it.
    const double lost = 1 - (static_cast<double>(damaged.insns) / static_cast<double>(whole.insns));
    std::cout << fmt::format("Without {}, {:.2f}% of the other code is lost\n", library,
                             lost * 100);
    EXPECT_LT(lost, 0.01);
    expect_close(whole, damaged, &Shares::OfFunction::insns, std::max(lost, 0.0));
    // The library's instructions cannot be counted, so between two time stamps its time mixes with
    // that of its neighbours. That shows only in inner functions, and only if it is called often.
    constexpr double kMixedTime = 0.004;
    for (const auto& [name, expected] : whole.functions) {
      if (expected.time < 0.01) continue;
      const double mixed = damaged.gaps > 10'000 && expected.time < 0.5 ? kMixedTime : 0;
      EXPECT_NEAR(damaged.functions.at(name).time, expected.time, (expected.time / 20) + mixed)
          << name;
    }
    scratch.run("mv " + library + " libraries");
  }
}

const Program cpython{"CPython",
                      "head -n 1500 /usr/lib/python3.11/_pydecimal.py >input.py",
                      "$RECORD /usr/bin/python3 -P -S -B -m tokenize input.py >/dev/null",
                      {"libc.so.6", "libm.so.6"},
                      3};
const Program cc1plus{
    "cc1plus",
    "g++ -E -x c++ - -o input.ii <<<'#include <vector>\n"
    "int f(std::vector<int> v) { v.push_back(1); return v.back(); }'",
    "$RECORD $(g++ -print-prog-name=cc1plus) -quiet -fpreprocessed -O2 input.ii -o /dev/null",
    {"libc.so.6", "libgmp.so.10"}};
const Program nginx{"nginx",
                    R"(cat >nginx.conf <<CONF
daemon off; master_process off; pid $PWD/nginx.pid; error_log /dev/null; events {}
http { access_log /dev/null; server { listen unix:$PWD/socket; location ~ ^/[0-9]+$ { return 200 hello; } } }
CONF)",
                    R"($RECORD /usr/sbin/nginx -e /dev/null -p $PWD -c $PWD/nginx.conf &
       while [[ ! -S socket || ! -s nginx.pid ]]; do kill -0 $!; sleep 0.1; done
       curl -fsS --noproxy '*' --unix-socket socket 'http://localhost/[1-5000]' >/dev/null
       kill -QUIT $!; wait $!)",
                    {"libc.so.6", "libpcre2-8.so.0"}};

INSTANTIATE_TEST_SUITE_P(Programs, SmallLoss, ::testing::Values(cpython, cc1plus, nginx),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace pt2calls::test
