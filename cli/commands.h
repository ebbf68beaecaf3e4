#pragma once

#include <string>
#include <vector>

#include "pipeline/trace.h"

namespace pt2calls {

enum class ExitStatus : uint8_t {
  kDone = 0,
  kFound = 1,  // Lost trace, under --strict.
  kFailed = 2,
};

// What every command that reads a recording takes.
struct ReadArguments {
  std::string file = "perf.data";
  std::string format;  // Empty if not given.
  std::string output = "-";
  TraceOptions trace;
  bool is_strict = false;
  bool is_quiet = false;
};

struct SimulateArguments {
  std::vector<std::string> command;
  std::string output = "perf.data";
  std::string start_symbol;
  std::string encoding;
  std::string build_id_cache;
  bool is_quiet = false;
};

// Each throws Error if it cannot do its job.
ExitStatus calls_command(const ReadArguments& arguments, const std::string& map_path);
ExitStatus report_command(const ReadArguments& arguments);
ExitStatus info_command(const ReadArguments& arguments);
ExitStatus simulate_command(const SimulateArguments& arguments);

}  // namespace pt2calls
