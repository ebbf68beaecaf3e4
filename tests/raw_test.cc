#include <memory>
#include <string>
#include <vector>

#include "tests/checks.h"
#include "tests/support/perf_file.h"
namespace pt2calls::test {
namespace {

// A raw trace is a recording's packets without the rest.
class RawTraces : public ProductTest {
 protected:
  void SetUp() override {
    build("requests.c", "-O2 -static");
    run = std::make_unique<Capture>(scratch, std::vector<std::string>{"./sample"}, "main");
    static_cast<void>(run->encode("cpus=1,tsc=0,interrupt_every=500", scratch.path("perf.data")));
    // As from a ring buffer that never filled.
    scratch.write("trace.pt",
                  std::string(3000, '\0') + PerfFile(scratch.read("perf.data")).trace().first);
  }

  [[nodiscard]] std::string addresses(const std::string& arguments) const {
    return scratch.run("pt2calls insns --strict " + arguments + " | grep -v '^\\[' | cut -c-16");
  }

  [[nodiscard]] std::string stepped() const {
    std::string text;
    for (const Step& step : run->run().steps()) text += fmt::format("{:016x}\n", step.start.value);
    return text;
  }

  std::unique_ptr<Capture> run;
};

TEST_F(RawTraces, WorkInEveryCommand) {
  const std::string raw = " --pt trace.pt --elf sample:0x400000 --cpu-model 6/94";
  // Only the simulator knows that it began with a call of main.
  expect_same_text(scratch.run("pt2calls report -f csv --exclude main" + raw),
                   scratch.run("pt2calls report -f csv --exclude main"));
  expect_same_text(
      scratch.run("pt2calls" + raw + " | tail -n +4 | sed '/ main /s/ (already running)//'"),
      scratch.run("pt2calls | tail -n +5"));
  EXPECT_THAT(scratch.run("pt2calls info" + raw), HasSubstr("GenuineIntel,6,94,0"));
  expect_same_text(addresses(raw), stepped());
  scratch.run("pt2calls pack -o run.pack" + raw + "; rm sample trace.pt");
  expect_same_text(addresses("run.pack"), stepped());
}

TEST_F(RawTraces, ThousandsOfPiecesMayCutInstructions) {
  std::string pieces = "--pt trace.pt";
  for (uint64_t at = 0x1000; at < 0x80000; at += 173)
    pieces += fmt::format(" --raw sample:{}-{:#x}:{:#x}", at, at + 173, 0x400000 + at);
  scratch.write("pieces", pieces);
  expect_same_text(addresses("$(cat pieces)"), stepped());
  expect_same_text(addresses("$(cat pieces) --engine libipt"), stepped());
  // Where one piece runs on into the next, there is no tail call.
  const std::string whole = "--pt trace.pt --raw sample:0x1000-0x80000:0x401000";
  const std::string kinds = " -f jsonl | grep -o '\"via\":\"[a-z]*'";
  expect_same_text(scratch.run("pt2calls $(cat pieces)" + kinds),
                   scratch.run("pt2calls " + whole + kinds));
}

TEST_F(RawTraces, MistakesAreExplained) {
  expect_refusal("pt2calls --pt perf.data", {"without --pt"});
  expect_refusal("pt2calls --pt sample", {"no PSB"});
  expect_refusal("pt2calls trace.pt", {"--pt"});
  expect_refusal("pt2calls --pt trace.pt --raw sample", {"FILE:0x400000"});
  expect_refusal("pt2calls --pt trace.pt --raw sample:9-3:0", {"range"});
  expect_refusal("pt2calls --pt trace.pt --cpu-model skylake", {"6/79/1"});
  expect_refusal("pt2calls --elf sample", {"--pt"});
  EXPECT_THAT(scratch.try_run("pt2calls --pt trace.pt").err, HasSubstr("no --elf or --raw covers"));
}

using Instructions = ProductTest;

TEST_F(Instructions, AreTheSteppedOnesUnderTheirFunctions) {
  build("tail_calls.c");
  const Capture run(scratch, {"./sample"}, "main");
  static_cast<void>(run.encode("interrupt_every=50", scratch.path("perf.data")));
  std::string stepped;
  for (const Step& step : run.run().steps()) stepped += fmt::format("{:016x}\n", step.start.value);
  const std::string listing = scratch.run("pt2calls insns");
  expect_same_text(scratch.run("pt2calls insns | grep -v '^\\[' | cut -c-16"), stepped);
  expect_same_text(scratch.run("pt2calls insns --engine libipt"), listing);
  EXPECT_THAT(listing, HasSubstr("[exit libc.so.6]\n"));
  EXPECT_THAT(scratch.run("pt2calls insns --root main"),
              ::testing::AllOf(HasSubstr("]\n[main sample]\n"), ::testing::EndsWith("  ret\n"),
                               Not(HasSubstr("[exit "))));
}

TEST_F(Instructions, ThatCapstoneRejectsAreBytes) {
  // This is a reserved form of nop, which neither capstone 4 nor 5 knows.
  scratch.write("odd.c", R"(int main(void) { __asm__(".byte 0x0f, 0x1d, 0xc0"); return 0; })");
  scratch.run("gcc -O2 odd.c -o odd; pt2calls simulate --start-at main -- ./odd");
  EXPECT_EQ(scratch.run("pt2calls insns --root main | tail -n 3 | cut -c19-"),
            ".byte 0x0f, 0x1d, 0xc0\nxor eax, eax\nret\n");
}

}  // namespace
}  // namespace pt2calls::test
