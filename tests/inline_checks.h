#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/checks.h"

namespace pt2calls::test {

// The inlined calls around an instruction, outermost first: each one's name and line.
using InlinedStack = std::vector<std::pair<std::string, int>>;

// By address, for a program that is not position-independent.
inline std::map<uint64_t, InlinedStack> stacks_by_llvm(const Scratch& scratch,
                                                       const std::string& program) {
  std::map<uint64_t, InlinedStack> stacks;
  for (const json& answer : records_in(
           scratch.run("sed -n 's/^00000000\\([0-9a-f]\\{8\\}\\) .*/0x\\1/p' insns.txt | sort -u | "
                       "llvm-symbolizer-19 --inlines --functions=short --output-style=JSON --obj " +
                       program))) {
    InlinedStack& stack = stacks[std::stoull(answer["Address"].get<std::string>(), nullptr, 16)];
    const json& frames = answer["Symbol"];
    for (size_t index = frames.size(); index-- > 1;)
      stack.emplace_back(frames[index - 1]["FunctionName"], frames[index]["Line"]);
  }
  return stacks;
}

// Holds the frames at each of the program's instructions in perf.data against llvm-symbolizer. The
// recording has one thread, and no gap.
inline void expect_inlined_frames_as_llvm_has_them(const Scratch& scratch,
                                                   const std::string& program) {
  const std::vector<std::string> addresses =
      lines_of(scratch.run("pt2calls insns -o insns.txt; grep -v '^\\[' insns.txt | cut -c1-16"));
  const std::map<uint64_t, InlinedStack> expected = stacks_by_llvm(scratch, program);
  const std::string jsonl = scratch.run("pt2calls --inline --source -f jsonl --jobs 3");
  expect_same_text(jsonl,
                   scratch.run("pt2calls --inline --source -f jsonl --jobs 1 --engine libipt"));

  std::vector<InlinedStack> real_frames;
  size_t done = 0;
  size_t inlined_instructions = 0;
  for (const json& record : records_in(jsonl)) {
    if (!record.contains("via")) continue;
    for (; done < record["insns"]; ++done) {
      const auto theirs = expected.find(std::stoull(addresses.at(done), nullptr, 16));
      if (theirs == expected.end()) continue;
      const InlinedStack& ours = real_frames.back();
      ASSERT_EQ(ours.size(), theirs->second.size()) << addresses[done];
      for (size_t depth = 0; depth < ours.size(); ++depth) {
        const auto& [name, line] = theirs->second[depth];
        // llvm-symbolizer spells arguments and closures as DWARF does, and we as the symbols do.
        ASSERT_THAT(ours[depth].first, HasSubstr(name.substr(0, name.find_first_of("<{ "))))
            << addresses[done];
        ASSERT_EQ(ours[depth].second, line) << addresses[done];
      }
      inlined_instructions += ours.empty() ? 0 : 1;
    }
    if (!record.contains("inline")) {
      real_frames.resize(record["kind"] == "enter" ? real_frames.size() + 1
                                                   : real_frames.size() - 1);
    } else if (record["kind"] == "enter") {
      const std::string source = record["call_source"].is_null() ? ":0" : record["call_source"];
      real_frames.back().emplace_back(record["function"],
                                      std::stoi(source.substr(source.rfind(':') + 1)));
    } else {
      real_frames.back().pop_back();
    }
  }
  EXPECT_GT(inlined_instructions, 1000);
}

}  // namespace pt2calls::test
