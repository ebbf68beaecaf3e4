#pragma once

#include <string>
#include <vector>

#include "analysis/profile.h"
#include "base/output_file.h"
#include "pipeline/trace.h"

namespace pt2calls {

// The functions of some modules, and whether each ran.
struct Coverage {
  struct Entry {
    FunctionId function{};
    bool has_run = false;
    uint64_t calls = 0;
    std::string source;
  };
  struct OfModule {
    ModuleId module{};
    std::vector<Entry> entries;  // By address.
  };

  const TraceContext& context;
  std::vector<OfModule> modules;
};

// Of the modules that the trace's selection names, or else of the programs.
Coverage coverage_of(Trace& trace, const Profile& profile, bool shows_source);

void write_coverage_text(const Coverage& coverage, OutputFile& out);
void write_coverage_csv(const Coverage& coverage, OutputFile& out);
void write_coverage_json(const Coverage& coverage, OutputFile& out);

}  // namespace pt2calls
