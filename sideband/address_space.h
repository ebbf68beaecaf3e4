#pragma once

#include <optional>
#include <vector>

#include "base/persistent_set.h"
#include "model/units.h"
#include "sideband/generated_code.h"

namespace pt2calls {

// The executable mappings of a process. Every fork and every remapping makes a copy, so copies
// share all that they have in common.
class AddressSpace {
 public:
  // Replaces whatever `mapping` overlaps, as mmap does.
  void map(const Mapping& mapping);
  // Whether mapping this would change the code at an address that has some.
  [[nodiscard]] bool conflicts_with(const Mapping& mapping) const;

  [[nodiscard]] bool has_writable_code_in(const Mapping& mapping) const;

  [[nodiscard]] std::optional<CodeVersionId> version_of(ModuleId module) const;
  void set_version(ModuleId module, CodeVersionId version) { versions_.put({module, version}); }

  // Adds a view of a JIT's code, in place of any earlier view of the same code.
  void show(const GeneratedCode::View& view);
  [[nodiscard]] bool shows(const GeneratedCode& code) const;

  [[nodiscard]] const Mapping* find(Address address) const;
  // The mappings that hold this byte of a file, in order of address.
  [[nodiscard]] std::vector<const Mapping*> mappings_of(ModuleId module, FileOffset offset) const;
  // A JIT's code may be of any module.
  [[nodiscard]] bool may_hold(ModuleId module) const;
  [[nodiscard]] bool maps_a_file_twice() const;
  [[nodiscard]] std::vector<Mapping> mappings() const;  // By address.

 private:
  struct EndOf {
    uint64_t operator()(const Mapping& mapping) const { return mapping.end.value; }
  };
  struct ModuleVersion {
    ModuleId module{};
    CodeVersionId version{};
  };
  struct ModuleOf {
    uint64_t operator()(const ModuleVersion& entry) const { return index_of(entry.module); }
  };

  [[nodiscard]] const Mapping* first_ending_after(Address address) const;
  [[nodiscard]] std::vector<Mapping> overlapping(const Mapping& mapping) const;

  PersistentSet<Mapping, EndOf> mappings_;  // They do not overlap.
  PersistentSet<ModuleVersion, ModuleOf> versions_;
  std::vector<GeneratedCode::View> generated_;  // The newest first.
};

}  // namespace pt2calls
