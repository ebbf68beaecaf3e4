#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "model/code.h"
#include "model/units.h"

namespace pt2calls {

// An address in one of the recording's files.
struct CodePlace {
  ModuleId module{};
  LinkAddress address;

  friend auto operator<=>(const CodePlace&, const CodePlace&) = default;
};

inline CodePlace place_of(SiteId site, const CodeTables& code) {
  return {code.functions[code.sites[site].function].module, code.sites[site].address};
}

struct InstructionCounts {
  uint64_t count = 0;
  uint64_t taken = 0;  // How often a conditional branch was taken.
  uint64_t ns = 0;     // Only if times were asked for.
};

struct FunctionCounts {
  std::map<LinkAddress, InstructionCounts> instructions;  // Only instructions that ran are listed.
  // How often each indirect call or jump went to each target.
  std::map<std::pair<LinkAddress, CodePlace>, uint64_t> indirect_branches;
};

// How often each instruction ran, by the function that holds it.
struct CodeCounts {
  std::map<FunctionId, FunctionCounts> functions;
  bool is_partial = false;  // There are gaps, in which any instruction may have run unseen.
};

}  // namespace pt2calls
