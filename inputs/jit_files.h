#pragma once

#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "symbolizer/instruction.h"
#include "symbolizer/search_plan.h"

namespace pt2calls {

// A jit-PID.dump, in which a JIT notes each function that it makes, with its bytes.
struct JitDump {
  // A function that the JIT moved appears as a second load.
  struct Load {
    uint64_t stamp = 0;
    Address address;
    std::string_view name;
    Bytes code;
  };

  CodeWidth width = CodeWidth::k64Bit;
  bool stamps_are_tsc = false;  // Otherwise they are nanoseconds of some other clock.
  bool is_damaged = false;      // If set, `loads` has only those before the damage.
  std::vector<Load> loads;
};

// The result points into `file`. Throws Error if that is no dump.
JitDump read_jit_dump(Bytes file);

// The lines of a perf-PID.map, by address. Of two names for one address the later wins.
std::vector<NamedRange> read_perf_map(std::string_view text);

// The code of a function in such a map, if it is one of the trampolines through which CPython names
// its functions. They all only call their fourth argument. Otherwise empty.
Bytes python_trampoline(const NamedRange& function);

}  // namespace pt2calls
