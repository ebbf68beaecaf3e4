#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "analysis/flow_graph.h"
#include "views/count_formats.h"

namespace pt2calls {
namespace {

// From the first address to the second.
using AddressPairs = std::map<std::pair<LinkAddress, LinkAddress>, uint64_t>;

// What an LBR profile would hold if it missed no branch.
struct BranchProfile {
  AddressPairs branches;
  AddressPairs ranges;  // Instructions that ran one after another, both ends included.
  std::map<LinkAddress, uint64_t> calls_from_outside;
};

// The counts do not tell which start of a range goes with which end, and the tools that read the
// profile do not depend on it. So starts and ends are paired like brackets.
void add_ranges(const FlowGraph& graph, AddressPairs& ranges) {
  std::vector<std::pair<LinkAddress, uint64_t>> open;
  uint64_t arriving = 0;
  for (const CountedInstruction& instruction : graph.instructions()) {
    if (instruction.count > arriving)
      open.emplace_back(instruction.address, instruction.count - arriving);
    arriving = instruction.falls_through;
    for (uint64_t ending = instruction.count - arriving; ending > 0;) {
      auto& [start, count] = open.back();
      const uint64_t both = std::min(ending, count);
      ranges[{start, instruction.address}] += both;
      ending -= both;
      count -= both;
      if (count == 0) open.pop_back();
    }
  }
}

BranchProfile branch_profile_of(const CountReport& report, ModuleId module) {
  const CodeTables& code = report.facts.context.code;
  BranchProfile profile;
  for (const auto& [function, counts] : report.counts.functions) {
    if (code.functions[function].module != module) {
      for (const auto& [branch, count] : counts.indirect_branches) {
        if (branch.second.module == module)
          profile.calls_from_outside[branch.second.address] += count;
      }
      continue;
    }
    const FlowGraph graph(function, counts, report.facts.symbolizer.image(module), code);
    // perf2bolt and llvm-profgen do not treat the PLT as code.
    if (const Role role = code.functions[function].role;
        role != Role::kPltStub && role != Role::kLazyBinding && role != Role::kThunk)
      add_ranges(graph, profile.ranges);
    for (const TakenBranch& branch : graph.branches()) {
      if (branch.to.module == module)
        profile.branches[{branch.from, branch.to.address}] += branch.count;
    }
  }
  return profile;
}

// llvm-profgen counts from the page at which the first executable segment begins.
LinkAddress profgen_base_of(const ElfFile& file) {
  const auto text = std::ranges::find_if(file.segments(), &ElfFile::Segment::is_executable);
  return {text == file.segments().end() ? 0 : text->start.value / kPageBytes * kPageBytes};
}

}  // namespace

// The last field of a branch is its mispredictions, which the trace does not have.
void write_bolt(const CountReport& report, ModuleId module, OutputFile& out) {
  const BranchProfile profile = branch_profile_of(report, module);
  for (const auto& [to, count] : profile.calls_from_outside)
    out.write(fmt::format("B 0 {:x} {} 0\n", to.value, count));
  for (const auto& [ends, count] : profile.branches)
    out.write(fmt::format("B {:x} {:x} {} 0\n", ends.first.value, ends.second.value, count));
  for (const auto& [ends, count] : profile.ranges)
    out.write(fmt::format("F {:x} {:x} {}\n", ends.first.value, ends.second.value, count));
}

void write_profgen(const CountReport& report, ModuleId module, OutputFile& out) {
  const BranchProfile profile = branch_profile_of(report, module);
  const LinkAddress base = profgen_base_of(*report.facts.symbolizer.image(module).file().elf);
  for (const auto& [pairs, sign] :
       {std::pair(&profile.ranges, "-"), std::pair(&profile.branches, "->")}) {
    out.write(fmt::format("{}\n", pairs->size()));
    for (const auto& [ends, count] : *pairs)
      out.write(fmt::format("{:x}{}{:x}:{}\n", ends.first - base, sign, ends.second - base, count));
  }
}

}  // namespace pt2calls
