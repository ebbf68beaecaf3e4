#include <string>
#include <vector>

#include "tests/checks.h"
namespace pt2calls::test {
namespace {

class Jit : public ProductTest {
 protected:
  void SetUp() override { record("jit.c", "-O2 -Wl,-z,now"); }

  [[nodiscard]] std::string tree(const std::string& arguments) const {
    return scratch.run("pt2calls --root run --no-fold " + arguments +
                       " | tail -n +4 | cut -c15- | sed 's/  \\[.*\\]//'");
  }

  const std::string expected =
      "run\n  js:outer\n    js:first\n    native\nrun\n  js:outer\n    js:second\n    "
      "native\nrun\n  js:second\n";
};

TEST_F(Jit, ADumpGivesTheCodeThroughReuseAndMoves) {
  EXPECT_EQ(tree("--strict"), expected);
  expect_same_text(scratch.run("pt2calls -f jsonl --engine libipt"),
                   scratch.run("pt2calls -f jsonl"));
  const std::vector<std::string> outer =
      lines_of(scratch.run("pt2calls insns --root js:outer --depth 1 | grep -v '^.thread'"));
  const uint64_t start =
      std::stoull(scratch.run("head -c 16 perf-*.map | cut -d' ' -f1"), nullptr, 16);
  EXPECT_EQ(outer.at(2), fmt::format("{:016x}  call {:#x}", start + 1, start + 0x40));
  scratch.run("pt2calls pack -o run.pack; rm jit-*.dump perf-*.map");
  EXPECT_EQ(tree("run.pack --strict"), expected);
}

TEST_F(Jit, WhatPerfInjectsGivesTheSame) {
  scratch.run("perf inject --jit -i perf.data -o injected.data; rm jit-*.dump perf-*.map");
  EXPECT_EQ(tree("injected.data --strict"), expected);
  EXPECT_EQ(scratch.run("perf script -i injected.data --itrace=ce -F ip,addr,sym | grep -o '=>.* "
                        "\\(js\\|py\\):.*' | sed 's/.* //' | xargs"),
            "js:outer js:first js:outer js:second js:second py::greet:hello.py\n");
}

TEST_F(Jit, PythonsTrampolinesNeedOnlyTheMap) {
  scratch.run("rm jit-*.dump; sed -i /js:/d perf-*.map");
  EXPECT_THAT(
      scratch.run("pt2calls --root 'py::*' | tail -n +4 | cut -c15-"),
      ::testing::MatchesRegex("py::greet:hello.py  .perf-[0-9]*.map.\n  native  .sample.\n"));
}

TEST_F(Jit, WithoutTheBytesTheMapNamesTheGap) {
  scratch.run("mkdir away; mv jit-*.dump away; sed -i /py::/d perf-*.map");
  EXPECT_THAT(tree(""), ::testing::ContainsRegex("\n  js:outer.*\n *-- gap: missing-code --\n"));
  EXPECT_THAT(scratch.try_run("pt2calls").err, HasSubstr(".dump would have it"));
  scratch.run("for dump in away/*; do head -c 170 $dump >${dump#away/}; done");
  EXPECT_THAT(scratch.try_run("pt2calls").err, HasSubstr("cut short"));
}

}  // namespace
}  // namespace pt2calls::test
