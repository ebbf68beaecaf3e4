// Small inputs that could cost a great deal.

#include <string>

#include "base/bytes.h"
#include "tests/checks.h"
#include "xray/basic_format.h"

namespace pt2calls::test {
namespace {

class Bounds : public ProductTest {
 protected:
  // Checks the peak memory of `report`, and returns the calls of each function.
  [[nodiscard]] std::map<std::string, uint64_t> report_within(int megabytes,
                                                              const std::string& arguments) const {
    // The limit keeps a failure from taking the machine's memory.
    const json cost = run_for_json(
        "ulimit -v 2000000; $BUILD/measure-run pt2calls report -o report.json --jobs 1 --quiet " +
        arguments);
    EXPECT_LE(cost["megabytes"], megabytes) << arguments;
    const json report = json::parse(scratch.read("report.json"));
    std::map<std::string, uint64_t> calls;
    for (const json& row : report["functions"]) calls[row["function"]] = row["calls"];
    return calls;
  }

  void record_multitude(const std::string& settings, const std::string& arguments) const {
    build("workloads/multitudes.c", "-O2 -pthread");
    scratch.run(
        fmt::format("qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data,{} ./sample {}",
                    settings, arguments));
  }
};

TEST_F(Bounds, ANameThatDoublesWithEachLevelIsCut) {
  scratch.run("clang++-19 -O1 -DLEVELS=40 $TESTDATA/doubling_name.cc -o sample");
  scratch.run("pt2calls simulate --start-at main -- ./sample");
  const auto calls = report_within(100, "--only 'deep*'");
  ASSERT_EQ(calls.size(), 1);
  const std::string& name = calls.begin()->first;
  EXPECT_EQ(name.size(), 65'536);
  EXPECT_TRUE(name.starts_with("deep(Pair<Pair<") && name.ends_with("..."));
}

TEST_F(Bounds, OnlyTheNamelessCodeThatRanIsRead) {
  build("vast_code.c", "-O1 -fno-asynchronous-unwind-tables -mno-red-zone -rdynamic");
  const std::vector<std::string> addresses =
      lines_of(scratch.run("nm -n sample | awk '/ t (first|second)$/ { print $1 }'; strip sample"));
  ASSERT_EQ(addresses.size(), 2);
  scratch.run("pt2calls simulate --start-at main -- ./sample");
  auto calls = report_within(100, "");
  const auto name_at = [](const std::string& address) {
    return "sample+0x" + address.substr(address.find_first_not_of('0'));
  };
  EXPECT_EQ(calls[name_at(addresses[0])], 1);
  EXPECT_EQ(calls[name_at(addresses[1])], 2);
}

TEST_F(Bounds, ForksAndRemappingsShareTheAddressSpace) {
  record("hello.c", "-O2 -Wl,-z,now");
  const auto expected = report_within(100, "");
  for (const std::string kind : {"forks", "remaps"}) {
    scratch.run("node $TESTDATA/workloads/add_mappings.js " + kind + " 20000 <perf.data >more");
    EXPECT_EQ(report_within(150, "more"), expected) << kind;
  }
}

TEST_F(Bounds, FactsAboutFibersMayOutgrowMemory) {
  record_multitude("seed=1", "switches 400000");
  const json report = run_for_json("pt2calls report -f json --callers yield");
  ASSERT_EQ(report["functions"].size(), 2);
  for (const json& caller : report["functions"]) EXPECT_EQ(caller["calls"], 100'000);
}

TEST_F(Bounds, AnXrayLogMayBeLargerThanMemory) {
  constexpr uint64_t kCalls = 2'500'000;
  scratch.run(
      "clang-19 -O2 -fxray-instrument -fxray-instruction-threshold=1 $TESTDATA/hello.c -o sample");
  // In FDR's format a record takes 8 bytes. A buffer opens with its length and its thread.
  const auto metadata = [](uint8_t kind, uint64_t value) {
    return static_cast<char>(kind << 1 | 1) + std::string(raw_bytes(value)) + std::string(7, '\0');
  };
  std::string log(raw_bytes(xray::FileHeader{.version = 5, .mode = 1}));
  log += metadata(7, 16 + (kCalls * 16)) + metadata(0, 1);
  constexpr std::array<uint32_t, 4> kEnterAndExit{1 << 4, 1, 1 << 4 | 1 << 1, 1};
  for (uint64_t i = 0; i < kCalls; ++i) log += raw_bytes(kEnterAndExit);
  scratch.write("log", log);
  const auto calls = report_within(110, "log --exe sample");
  ASSERT_EQ(calls.size(), 1);
  EXPECT_EQ(calls.begin()->second, kCalls);
}

}  // namespace
}  // namespace pt2calls::test
