#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/call_sample.h"
#include "analysis/comparison.h"
#include "query/trace.h"
#include "recorder/request.h"
#include "views/shown_names.h"
#include "views/source_files.h"

namespace pt2calls {

inline constexpr std::string_view kDefaultRecording = "perf.data";

enum class ExitStatus : uint8_t {
  kDone = 0,
  kFound = 1,  // A difference, or lost trace under --strict.
  kFailed = 2,
};

struct XrayArguments {
  std::string map;
  bool projects_sleds = false;

  std::vector<std::string> logs;
  std::string recording;
  std::string program;
  std::vector<std::string> objects;  // Each as N=LIB.

  bool is_exact = false;
  bool compares_counts = false;
  std::optional<uint64_t> threshold_us;
  std::optional<uint64_t> max_depth;
};

enum class ColourChoice : uint8_t { kAuto, kAlways, kNever };

struct ViewArguments {
  bool shows_source = false;
  bool keeps_repeats = false;
  bool avoids_pager = false;
  ColourChoice colour = ColourChoice::kAuto;
  NameLength names = NameLength::kShort;
  size_t top = 0;  // Zero if not given.
  SourceFiles sources;
  bool shows_instructions = false;
};

struct ReportArguments {
  std::string order = "total";
  std::vector<std::string> callers_of;
  std::vector<std::string> callees_of;
  bool shows_coverage = false;
  std::vector<std::string> columns;
  double min_percent = 1;
};

struct CompareArguments {
  std::string other_file;  // Empty if one call is compared with the others.
  std::optional<Quantity> quantity;
  std::optional<double> most_growth_percent;
};

struct BrowseArguments {
  uint16_t port = 0;  // Zero picks any free port.
  bool opens_browser = true;
};

// What every command that reads a recording or a log takes.
struct ReadArguments {
  std::string file{kDefaultRecording};
  std::vector<std::string> listed_functions;
  std::string raw_trace;  // The file of --pt. If it is set, `raw` applies.
  RawTraceFiles raw;
  std::string format;  // Empty if not given.
  std::string output = "-";
  TraceOptions trace;
  ViewArguments view;
  ReportArguments report;
  XrayArguments xray;
  CompareArguments compare;
  SlowChoice slow;
  BrowseArguments browse;
  // The options that another command needs in order to read the same input.
  std::vector<std::string> input_options;
  bool chooses_tail_calls = false;  // The user gave --tail-calls.
  bool lists_instructions = false;
  bool is_strict = false;
  bool is_quiet = false;
};

struct SimulateArguments {
  std::vector<std::string> command;
  std::string output = "perf.data";
  std::string start_symbol;
  std::string encoding;
  std::string build_id_cache;
  bool is_fast = true;
  bool is_quiet = false;
};

struct RecordArguments {
  RecordRequest request;
  bool is_dry_run = false;
  bool is_quiet = false;
};

// The default comes first.
std::vector<std::string_view> calls_formats();
// Those of them that an XRay log has the data for.
std::vector<std::string_view> formats_without_instructions();
std::vector<std::string_view> report_formats();

// Each throws Error if it cannot do its job.
ExitStatus calls_command(const ReadArguments& typed);  // Also `symbolize`.
ExitStatus diff_command(const ReadArguments& arguments);
ExitStatus report_command(const ReadArguments& arguments);
ExitStatus graph_command(const ReadArguments& arguments);
ExitStatus list_command(const ReadArguments& arguments);
ExitStatus why_command(const ReadArguments& typed);
ExitStatus last_command(const ReadArguments& arguments);
ExitStatus annotate_command(const ReadArguments& arguments);
ExitStatus compare_command(const ReadArguments& arguments);
ExitStatus browse_command(const ReadArguments& typed);  // It serves until a signal ends it.
ExitStatus info_command(const ReadArguments& arguments);
ExitStatus insns_command(const ReadArguments& arguments);
ExitStatus pack_command(const ReadArguments& arguments);
ExitStatus record_command(const RecordArguments& arguments);
ExitStatus simulate_command(const SimulateArguments& arguments);

}  // namespace pt2calls
