#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "model/units.h"
#include "sideband/generated_code.h"

namespace pt2calls {

// The executable mappings of a process.
class AddressSpace {
 public:
  // Replaces whatever `mapping` overlaps, as mmap does.
  void map(const Mapping& mapping);
  // Whether mapping this would change the code at an address that has some.
  [[nodiscard]] bool conflicts_with(const Mapping& mapping) const;

  [[nodiscard]] bool has_writable_code_in(const Mapping& mapping) const;

  [[nodiscard]] std::optional<CodeVersionId> version_of(ModuleId module) const;
  void set_version(ModuleId module, CodeVersionId version) { versions_[module] = version; }

  // Takes the place of an earlier view of the same code.
  void show(const GeneratedCode::View& view);
  [[nodiscard]] bool shows(const GeneratedCode& code) const;

  [[nodiscard]] const Mapping* find(Address address) const;
  // Those that hold this byte of a file, by address.
  [[nodiscard]] std::vector<const Mapping*> mappings_of(ModuleId module, FileOffset offset) const;
  [[nodiscard]] bool maps_a_file_twice() const;
  [[nodiscard]] const std::vector<Mapping>& mappings() const { return mappings_; }

 private:
  using Iterator = std::vector<Mapping>::const_iterator;
  [[nodiscard]] std::pair<Iterator, Iterator> overlapping(Address start, Address end) const;

  std::vector<Mapping> mappings_;  // Sorted and disjoint.
  std::map<ModuleId, CodeVersionId> versions_;
  std::vector<GeneratedCode::View> generated_;  // The newest first.
};

}  // namespace pt2calls
