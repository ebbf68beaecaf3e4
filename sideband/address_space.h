#pragma once

#include <vector>

#include "model/units.h"

namespace pt2calls {

struct Mapping {
  Address start;
  Address end;
  FileOffset offset;
  ModuleId module{};

  [[nodiscard]] FileOffset offset_of(Address address) const { return offset + (address - start); }
};

// The executable mappings of a process.
class AddressSpace {
 public:
  // Replaces whatever `mapping` overlaps, as mmap does.
  void map(const Mapping& mapping);
  // Whether mapping this would change the code at an address that has some.
  [[nodiscard]] bool conflicts_with(const Mapping& mapping) const;

  [[nodiscard]] const Mapping* find(Address address) const;
  [[nodiscard]] const std::vector<Mapping>& mappings() const { return mappings_; }

 private:
  using Iterator = std::vector<Mapping>::const_iterator;
  [[nodiscard]] std::pair<Iterator, Iterator> overlapping(Address start, Address end) const;

  std::vector<Mapping> mappings_;  // Sorted and disjoint.
};

}  // namespace pt2calls
