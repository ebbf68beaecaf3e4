#pragma once

#include <absl/container/node_hash_map.h>
#include <elfutils/libdw.h>

#include <string>
#include <vector>

namespace pt2calls {

std::vector<Dwarf_Die> children_of(Dwarf_Die parent);

// Names the functions that DWARF describes as their symbols would be named.
class DwarfNames {
 public:
  // For any entry that stands for a function. Empty if DWARF has no name for it.
  std::string name_of(Dwarf_Die function);

 private:
  std::string scopes_around(Dwarf_Die declaration);

  absl::node_hash_map<const void*, std::vector<Dwarf_Die>> children_;
};

}  // namespace pt2calls
