#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <optional>
#include <tuple>
#include <vector>

#include "symbolizer/function_map.h"

namespace pt2calls {

// Which functions of a file can call which, going by their code. Each is read when first asked for.
class CallGraph {
 public:
  CallGraph(const ElfFile& file, FunctionMap& functions) : file_(file), functions_(functions) {}

  // Estimates how many frames lie between two functions, given by their entries. Returns nothing if
  // `caller` makes no calls, or if `ways` is kDirect and no chain of its calls leads there.
  // `callee` is absent if it lies in another file.
  std::optional<uint32_t> frames_between(LinkAddress caller, std::optional<LinkAddress> callee,
                                         Ways ways);
  // Whether direct calls lead from this entry to a function that switches to another fiber. It
  // looks at a limited number of functions, the nearest first.
  bool may_switch_stacks(LinkAddress entry);
  // Whether a short chain of calls, direct or through pointers, can lead from one to the other.
  // Calls back from libraries do not count.
  bool may_reach(LinkAddress caller, std::optional<LinkAddress> callee);

 private:
  struct Exits {
    std::vector<LinkAddress> targets;  // Of direct calls, and of jumps out. Sorted.
    bool calls_through_plt = false;
    bool calls_through_pointer = false;
  };

  const Exits& exits_of(LinkAddress entry);
  bool cannot_lead_to(LinkAddress caller, std::optional<LinkAddress> callee);
  bool is_stack_switch(LinkAddress entry);
  std::optional<uint32_t> search(LinkAddress caller, std::optional<LinkAddress> callee, Ways ways);

  const ElfFile& file_;
  FunctionMap& functions_;
  absl::node_hash_map<LinkAddress, Exits> exits_;
  absl::flat_hash_map<std::tuple<LinkAddress, LinkAddress, Ways>, std::optional<uint32_t>> answers_;
  absl::flat_hash_map<LinkAddress, std::optional<std::vector<LinkAddress>>> all_callees_;
  absl::flat_hash_map<LinkAddress, bool> is_switch_;
  absl::flat_hash_map<LinkAddress, bool> leads_to_switch_;
  std::optional<bool> names_a_switch_;
};

}  // namespace pt2calls
