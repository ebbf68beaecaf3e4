#pragma once

#include <string>
#include <vector>

#include "symbolizer/elf_file.h"

namespace pt2calls {

// A USDT probe: a nop that a note names.
struct Probe {
  LinkAddress address;
  std::string name;            // As provider:name.
  bool has_semaphore = false;  // If set, the program may skip the probe unless a tracer enables it.
};

// From .note.stapsdt, sorted by address. A note that points at no nop is left out.
std::vector<Probe> read_probes(const ElfFile& file);

}  // namespace pt2calls
