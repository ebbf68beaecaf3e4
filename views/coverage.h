#pragma once

#include <string>
#include <vector>

#include "analysis/profile.h"
#include "base/output_file.h"
#include "views/recording_facts.h"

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

// Of the modules that match `modules`, or of the programs if that is empty.
Coverage coverage_of(const RecordingFacts& facts, const std::vector<std::string>& modules,
                     const Profile& profile, bool shows_source);

void write_coverage_text(const Coverage& coverage, OutputFile& out);
void write_coverage_csv(const Coverage& coverage, OutputFile& out);
void write_coverage_json(const Coverage& coverage, OutputFile& out);

}  // namespace pt2calls
