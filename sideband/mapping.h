#pragma once

#include "model/units.h"

namespace pt2calls {

struct Mapping {
  Address start;
  Address end;
  FileOffset offset;
  ModuleId module{};
  bool is_writable = false;
  bool is_anonymous = false;  // If set, a JIT's dump or map may say what code it holds.
  PerfTime since;

  [[nodiscard]] FileOffset offset_of(Address address) const { return offset + (address - start); }
};

}  // namespace pt2calls
