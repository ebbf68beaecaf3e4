#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/code.h"
#include "pt2calls/pt2calls.h"
#include "symbolizer/elf_file.h"

namespace pt2calls {

// The user's options, and what the recording adds to them.
struct SearchPlan {
  SearchOptions options;
  std::string recorded_kernel_release;
};

enum class FileSource : uint8_t {
  kMissing,
  kBuildIdCache,
  kSymfs,
  kRecordedPath,
  kVdsoOption,
  kRunningKernel,
};

struct FoundFile {
  FileSource source = FileSource::kMissing;
  std::string path;
  std::unique_ptr<ElfFile> elf;
  std::string debug_path;
  std::unique_ptr<ElfFile> debug_elf;
  std::vector<std::string> refused;  // Files that were there but would not do, each with why.
};

bool is_vdso(const Module& module);
// Memory that no file backs, such as a JIT's.
bool is_anonymous(const Module& module);

// Finds the very file that was recorded, and its debug file.
FoundFile find_file(const Module& module, const SearchPlan& plan);

}  // namespace pt2calls
