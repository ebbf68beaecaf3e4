#pragma once

#include <map>
#include <set>
#include <utility>

#include "symbolizer/elf_file.h"

namespace pt2calls {

// The bounds of functions in assembly, whose symbols may lack sizes or name places within them.
class HandWrittenCode {
 public:
  explicit HandWrittenCode(const ElfFile& file) : file_(file) {}

  // Where a function with no stated size ends, if the next symbol is at `limit`.
  LinkAddress end_of_function(LinkAddress start, LinkAddress limit);
  // Whether the code from `start` falls through or jumps to `label`, and nothing calls `label`.
  bool is_label_within(LinkAddress start, LinkAddress label);
  // The places between the two that the file calls directly, or jumps to from outside.
  const std::set<LinkAddress>& entries_between(LinkAddress start, LinkAddress end);

 private:
  const ElfFile& file_;
  std::map<std::pair<LinkAddress, LinkAddress>, std::set<LinkAddress>> entries_;
};

}  // namespace pt2calls
