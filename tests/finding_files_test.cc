// Where code is looked for, and what a user is told when it is not there.

#include <string>
#include <vector>

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class FindingFiles : public ProductTest {
 protected:
  [[nodiscard]] json file_info(const std::string& module, const std::string& options = "") const {
    const json info = run_for_json("pt2calls info -f json " + options);
    for (const json& file : info["files"]) {
      if (file["module"] == module) return file;
    }
    return {};
  }

  // As if it had been made on a machine with another vdso, which is then in ./vdso alone.
  void pretend_another_kernel() const {
    const std::string id = file_info("[vdso]")["build_id"];
    std::string raw;
    for (size_t i = 0; i < id.size(); i += 2)
      raw += static_cast<char>(std::stoi(id.substr(i, 2), nullptr, 16));
    scratch.run("mv .debug/*vdso*/*/vdso vdso; rm -r .debug");
    for (const char* name : {"perf.data", "vdso"}) {
      std::string bytes = scratch.read(name);
      bytes.at(bytes.find(raw)) ^= 1;
      scratch.write(name, bytes);
    }
  }
};

TEST_F(FindingFiles, TheCacheComesFirstThenSymfsThenTheRecordedPath) {
  record("hello.c");
  const std::string whole = scratch.run("pt2calls");
  EXPECT_EQ(file_info("sample")["source"], "recorded-path");
  scratch.run("mkdir -p root$PWD; cp sample root$PWD");
  EXPECT_EQ(file_info("sample", "--symfs root")["source"], "symfs");
  scratch.run("perf --buildid-dir $PWD/cache buildid-cache --add sample; rm sample");
  EXPECT_EQ(file_info("sample", "--symfs root --buildid-dir cache")["source"], "build-id-cache");
  expect_same_text(scratch.run("pt2calls --strict --buildid-dir cache"), whole);
  expect_same_text(scratch.run("pt2calls --strict --symfs root"), whole);
}

TEST_F(FindingFiles, ARebuiltFileIsRefusedByName) {
  record("hello.c");
  const std::string recorded_id =
      scratch.run("readelf -n sample | sed -n 's/.*Build ID: //p' | tr -d '\\n'");
  build("hello.c", "-O0");
  const Outcome outcome = scratch.try_run("pt2calls");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr(scratch.path("sample") + " (build-id " + recorded_id + ")"));
  EXPECT_THAT(outcome.err, HasSubstr("not the build that was recorded"));
  EXPECT_THAT(outcome.err, HasSubstr("--symfs"));
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("cost [0-9]+ bytes of trace"));
  EXPECT_EQ(outcome.err.find("warning"), outcome.err.rfind("warning"));
  EXPECT_THAT(outcome.out, Not(HasSubstr(" main ")));
  EXPECT_THAT(outcome.out, HasSubstr("__vfprintf_internal  [libc.so.6]"));
  EXPECT_EQ(scratch.try_run("pt2calls --strict").status, 1);
  EXPECT_EQ(scratch.try_run("pt2calls --quiet").err, "");
}

TEST_F(FindingFiles, WhatIsNoRegularElfFileIsNotRead) {
  record("hello.c");
  for (const std::string replace : {"mkfifo sample", "mkdir sample", "ln -s /dev/zero sample",
                                    "echo text >sample", "head -c 3000 whole >sample"}) {
    const Outcome outcome = scratch.try_run("cp -n sample whole || true; rm -r sample; " + replace +
                                            "; timeout 20 pt2calls; rm -r sample; cp whole sample");
    EXPECT_EQ(outcome.status, 0) << replace;
    EXPECT_THAT(outcome.err, HasSubstr("Refused " + scratch.path("sample"))) << replace;
  }
}

TEST_F(FindingFiles, TheVdsoComesFromTheOptionTheCacheOrTheKernel) {
  record("hello.c");
  EXPECT_EQ(file_info("[vdso]")["source"], "build-id-cache");
  scratch.run("mkdir empty");
  EXPECT_EQ(file_info("[vdso]", "--buildid-dir empty")["source"], "running-kernel");

  pretend_another_kernel();
  const Outcome outcome = scratch.try_run("pt2calls");
  EXPECT_THAT(outcome.err,
              ::testing::AllOf(HasSubstr("[vdso] (build-id"), HasSubstr("--vdso FILE")));
  EXPECT_THAT(outcome.out, HasSubstr("-- gap: missing-code --"));
  EXPECT_EQ(file_info("[vdso]", "--vdso vdso")["source"], "vdso-option");
  EXPECT_THAT(scratch.run("pt2calls --strict --vdso vdso"), HasSubstr("clock_gettime  [vdso]"));
}

TEST_F(FindingFiles, AThousandCallsIntoAMissingVdsoKeepMain) {
  for (const std::string encoding : {"", "noretcomp", "psb_bytes=300,interrupt_every=5000"}) {
    record("clock_loop.c", "-O2", encoding);
    pretend_another_kernel();
    std::vector<std::string> stack;
    int vdso_calls = 0;
    for (const json& record : records_in(scratch.run("pt2calls -f jsonl"))) {
      if (!record.contains("function")) continue;
      if (record["kind"] != "enter") {
        stack.pop_back();
        continue;
      }
      if (record["module"] == "[vdso]" && record["via"] == "call") {
        ++vdso_calls;
        ASSERT_THAT(std::vector(stack.end() - 2, stack.end()),
                    ::testing::ElementsAre("main", "clock_gettime"))
            << encoding;
        ASSERT_LE(stack.size(), 3) << encoding;
      }
      stack.push_back(record["function"]);
    }
    // Decoding does not resume at a target that the processor may have sent late.
    EXPECT_THAT(vdso_calls, ::testing::AllOf(::testing::Ge(990), ::testing::Le(1000))) << encoding;
  }
}

}  // namespace
}  // namespace pt2calls::test
