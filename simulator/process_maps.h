#pragma once

#include <vector>

#include "simulator/run.h"

namespace pt2calls {

struct ProcessMapping {
  MappedCode code;  // With no build-id, and named as perf would name it.
  bool is_executable = false;
};

// From /proc/TID/maps; empty if the task is gone.
std::vector<ProcessMapping> read_process_maps(int32_t tid);

// Empty if the path is not an ELF file, or the file has no build-id.
std::string build_id_of_file(const std::string& path);

}  // namespace pt2calls
