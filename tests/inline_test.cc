// Inlined frames, against llvm-symbolizer and against the counts that testdata/inlined.cc has.

#include <string>

#include "pt2calls/pt2calls.h"
#include "tests/inline_checks.h"

namespace pt2calls::test {
namespace {

struct InlineBuild {
  std::string name;
  std::string command;
  std::string afterwards = "true";
};

void PrintTo(const InlineBuild& build, std::ostream* out) { *out << build.name; }

class InlinedFramesOf : public ProductTest, public ::testing::WithParamInterface<InlineBuild> {};

TEST_P(InlinedFramesOf, AreLlvmsAtEachInstructionAndCountOnce) {
  scratch.run(fmt::format(
      "{} -std=c++20 -O2 -no-pie -Wl,-z,now $TESTDATA/inlined.cc -o sample\ncp sample plain\n{}\n"
      "pt2calls simulate --start-at main --encoding psb_bytes=100 -- ./sample",
      GetParam().command, GetParam().afterwards));
  expect_inlined_frames_as_llvm_has_them(scratch, "plain");
  EXPECT_EQ(calls_of("shop::Basket::add", "--inline"), 12);
  EXPECT_EQ(calls_of("shop::price", "--inline"), 12);
}

INSTANTIATE_TEST_SUITE_P(
    Builds, InlinedFramesOf,
    ::testing::Values(
        InlineBuild{"gcc_dwarf5", "g++ -gdwarf-5"}, InlineBuild{"gcc_dwarf4", "g++ -gdwarf-4"},
        InlineBuild{"gcc_lto", "g++ -g -flto"}, InlineBuild{"gcc_split", "g++ -g -gsplit-dwarf"},
        InlineBuild{"gcc_dwz", "g++ -g",
                    "cp sample twin; dwz -m common.debug sample twin; test -s common.debug"},
        InlineBuild{"clang_dwarf5", "clang++-19 -gdwarf-5"},
        InlineBuild{"clang_dwarf4", "clang++-19 -gdwarf-4"},
        InlineBuild{"clang_lto", "clang++-19 -g -flto=thin -fuse-ld=lld"},
        InlineBuild{"clang_split", "clang++-19 -g -gsplit-dwarf"},
        // The other unit comes first, so that ours lies at no section's start.
        InlineBuild{"gcc_dwp4", "g++ -gdwarf-4 -gsplit-dwarf $TESTDATA/thrower.cc",
                    "dwp -e sample; rm *.dwo; cp sample.dwp plain.dwp"},
        InlineBuild{"clang_dwp5", "clang++-19 -gdwarf-5 -gsplit-dwarf $TESTDATA/thrower.cc",
                    "llvm-dwp-19 -e sample -o sample.dwp; rm *.dwo; cp sample.dwp plain.dwp"}),
    ::testing::PrintToStringParamName());

using Inlined = ProductTest;

// A name in the selection makes one thread pair all records, as it does for the tree.
TEST_F(Inlined, TheWorkersAddUpWhatTheRecordsShow) {
  build("workloads/containers.cc", "-std=c++20 -O2 -g -DROUNDS=2");
  for (const std::string losses : {"", "overflow_every=50000,loss_length=100"}) {
    scratch.run("pt2calls simulate --start-at main --encoding '" + losses + "' -- ./sample");
    for (const std::string question :
         {"report --top 9999", "report --top 9999 --tail-calls sibling --plt hide --depth 9",
          "graph -f json", "-f folded"}) {
      const std::string command = "pt2calls " + question + " --inline --quiet";
      const std::string answer = scratch.run(command);
      EXPECT_THAT(answer, ::testing::HasSubstr("operator[]"));
      EXPECT_EQ(answer, scratch.run(command + " --exclude absent")) << question << " " << losses;
    }
  }
}

TEST_F(Inlined, CallsAreWholeInEveryViewAndFilter) {
  record("inlined.cc", "-O2 -g -Wl,-z,now", "cyc");
  const json calls = run_for_json("pt2calls list add --inline -f json")["calls"];
  ASSERT_EQ(calls.size(), 12);
  EXPECT_GT(calls[0]["insns"], 10 * calls[1]["insns"].get<int>());
  uint64_t insns = 0;
  for (const json& call : calls) insns += call["insns"].get<uint64_t>();

  const json row = run_for_json("pt2calls report --inline --only add -f json")["functions"][0];
  EXPECT_EQ(row["insns"], insns);
  EXPECT_EQ(row["max_ns"], calls[0]["duration_ns"]);
  for (const std::string& filter : {"--call " + calls[0]["id"].get<std::string>(),
                                    std::string("--inline --root add --slowest 1")}) {
    const json root = run_for_json("pt2calls graph -f json " + filter)["roots"][0];
    EXPECT_EQ(root["calls"], 1) << filter;
    EXPECT_EQ(root["insns"], calls[0]["insns"]) << filter;
  }
  EXPECT_EQ(scratch.run("pt2calls --inline --no-fold | grep -c 'Basket::add  .sample. (inlined)$'"),
            "12\n");
  EXPECT_EQ(scratch.run("pt2calls --inline -f jsonl | grep '\"enter.*shop::price' | grep -c "
                        "'\"via\":\"inline\"'"),
            "12\n");
  EXPECT_THAT(scratch.run("pt2calls --inline -f folded"),
              HasSubstr(";shop::fill();shop::Basket::add(int) (inlined);shop::price(int) "
                        "(inlined);shop::record(int) "));
  EXPECT_THAT(scratch.run("pt2calls insns --inline --only price"),
              HasSubstr("[inline: shop::Basket::add(int) > shop::price(int)]"));
  EXPECT_THAT(
      scratch.run(
          "pt2calls --inline -o t.xray; llvm-xray-19 account t.xray --instr_map=t.xray.map"),
      HasSubstr("shop::price"));

  Reader reader(scratch.path("perf.data"), {.selection = {.only = {"price"}}}, {.inlined = true});
  size_t events = 0;
  reader.read([&](const Event& event) {
    events += event.kind == Event::Kind::kEnter && counts_as_call(event.via) &&
                      reader.function(event.function).is_inlined
                  ? 1
                  : 0;
  });
  EXPECT_EQ(events, 12);
}

TEST_F(Inlined, FramesAddNoCostAndMoveNoRealCallEvenWithGaps) {
  record("inlined.cc", "-O2 -g", "overflow_every=1500,loss_length=100,psb_bytes=100");
  const std::string real_records = " -f jsonl --quiet | grep -v '\"inline\":true'";
  expect_same_text(scratch.run("pt2calls --inline" + real_records),
                   scratch.run("pt2calls" + real_records));
  EXPECT_THAT(scratch.run("pt2calls report --inline --quiet --only add"),
              ::testing::ContainsRegex("~[0-9]+  Basket::add"));
}

TEST_F(Inlined, TheTreeShowsTheCallersOwnLine) {
  record("inlined.cc", "-O2 -g");
  const auto line_of = [&](const std::string& text) {
    return scratch.run("grep -nF '" + text + "' $TESTDATA/inlined.cc | cut -d: -f1");
  };
  EXPECT_THAT(scratch.run("pt2calls --source --no-fold --root fill"),
              ::testing::ContainsRegex("record.* from inlined.cc:" + line_of("basket.add(item)")));
  EXPECT_THAT(scratch.run("pt2calls --source --no-fold --root fill --inline"),
              ::testing::ContainsRegex("record.* from inlined.cc:" + line_of("record(item)")));
}

TEST_F(Inlined, APackHoldsSharedAndSplitDwarf) {
  record("inlined.cc", "-O2 -gdwarf-4");
  const std::string tree = "pt2calls --inline --source --root fill --no-fold --module sample ";
  const std::string whole = scratch.run(tree + "| grep '^ ' | cut -c15-");
  EXPECT_THAT(whole, HasSubstr("(inlined)"));
  scratch.run("cp sample twin; dwz -m common sample twin; pt2calls pack -o shared; rm common");
  record("inlined.cc", "-O2 -gdwarf-4 -gsplit-dwarf -gz");
  scratch.run(R"(pt2calls pack -o loose; dwp -e sample; rm *.dwo; pt2calls pack -o packaged
                 rm sample sample.dwp; pt2calls pack loose -o again)");
  for (const std::string pack : {"shared", "loose", "packaged", "again"})
    expect_same_text(scratch.run(tree + pack + " | grep '^ ' | cut -c15-"), whole);
}

TEST_F(Inlined, WhatIsMissingIsSaid) {
  record("inlined.cc", "-O2 -g -gsplit-dwarf");
  EXPECT_THAT(scratch.try_run("pt2calls --only price").err, HasSubstr("Add --inline"));
  expect_refusal("pt2calls list shop::price", {"Add --inline"});
  EXPECT_THAT(scratch.try_run("rm *.dwo; pt2calls --inline").err, HasSubstr(".dwo"));
  record("inlined.cc", "-O2");
  const Outcome outcome = scratch.try_run("pt2calls --inline --strict");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("no DWARF"));
  EXPECT_THAT(outcome.out, HasSubstr("shop::fill"));
}

}  // namespace
}  // namespace pt2calls::test
