#include "cli/reading.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "analysis/jit_merger.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/messages.h"
#include "filters/census.h"
#include "filters/filter.h"
#include "inputs/kcore.h"
#include "inputs/pack.h"
#include "inputs/pack_archive.h"
#include "query/warnings.h"
#include "sideband/perf_format.h"
#include "xray/log.h"

namespace pt2calls {

namespace {

// File endings that imply a particular format, so that a file in another would mislead.
constexpr auto kEndingsOfFormats = std::to_array<std::string_view>(
    {".csv",  ".db",    ".dot",     ".gz",  ".htm",     ".html", ".jpeg",  ".jpg",
     ".json", ".jsonl", ".parquet", ".pdf", ".pftrace", ".png",  ".pprof", ".sqlite",
     ".svg",  ".tsv",   ".xlsx",    ".xml", ".yaml",    ".yml",  ".zip",   ".zst",
     ".tar",  ".tgz",   ".xz",      ".bz2", ".gif",     ".lz4",  ".tzst"});

TraceOptions with_progress(const ReadArguments& arguments, ProgressMeter& meter) {
  TraceOptions options = arguments.trace;
  // Show no progress if records stream to the same terminal, because the two would be mixed up.
  const std::string& format = arguments.format;
  const bool streams = arguments.output == "-" && (format == "jsonl" || format == "xray-yaml" ||
                                                   format == "chrome" || format == "csv");
  const bool shares_terminal =
      (streams || arguments.lists_instructions) && isatty(STDOUT_FILENO) != 0;
  if (!arguments.is_quiet && isatty(STDERR_FILENO) != 0 && !shares_terminal) {
    options.on_progress = [&meter](const DecodeProgress& progress) { meter.show(progress); };
  }
  if (!arguments.is_quiet) options.search.announce = [](const std::string& line) { tell(line); };
  return options;
}

}  // namespace

Reading::Reading(const ReadArguments& arguments)
    : arguments_(arguments), trace_(arguments.file, with_progress(arguments, meter_)) {}

std::unique_ptr<OutputFile> Reading::open_output(const std::string& path) const {
  auto out = std::make_unique<OutputFile>(path);
  guard_inputs_from(*out);
  return out;
}

std::string Reading::recording_path() const {
  return arguments_.file == "-" ? "/dev/stdin" : trace_.recording().file.name();
}

void Reading::guard_inputs_from(OutputFile& out) const {
  const SearchPaths& search = arguments_.trace.search;
  if (const std::string& kcore = trace_.symbolizer().plan().kcore_folder; !kcore.empty()) {
    for (const std::string_view name : kKcoreFiles)
      out.refuse_to_replace(fmt::format("{}/{}", kcore, name));
  }
  out.keep_as_private_as(recording_path());
  out.refuse_to_replace(recording_path());
  for (const std::string& vdso : search.vdso_files) out.refuse_to_replace(vdso);
  out.refuse_to_replace(arguments_.file + "/" + std::string(kPackIndex));
  for (const auto& [recorded, file] : trace_.symbolizer().plan().packed) {
    out.refuse_to_replace(file.path);
    if (!file.debug_path.empty()) out.refuse_to_replace(file.debug_path);
  }
  for (const auto& [module, made] : trace_.symbolizer().plan().made) {
    if (!made.read_from.empty()) out.refuse_to_replace(made.read_from);
  }
  for (const Module& module : trace_.recording().modules) {
    if (!module.path.starts_with('/')) continue;
    out.refuse_to_replace(module.path);
    if (!search.symfs.empty()) out.refuse_to_replace(search.symfs + module.path);
  }
}

void Reading::nest_tail_calls(bool nests) {
  RecordSelection selection = arguments_.trace.selection;
  selection.nests_tail_calls = nests;
  trace_.select(std::move(selection), arguments_.trace.xray_overhead);
}

void Reading::reduce_both_ways(Reducer& siblings, Reducer& nested) {
  std::optional<Shortfall> shortfall;
  if (!JitMerger::is_needed(context().code))
    shortfall = trace_.reduce_with_nested(siblings, nested);
  if (!shortfall) return Source::reduce_both_ways(siblings, nested);
  shortfall_ = std::move(*shortfall);
}

void Reading::warn_if_patched() const {
  if (trace_.is_patched_by_xray())
    warn(arguments_,
         "XRay had patched this process, so the counts include its sleds and its logger.\nRecord "
         "an unpatched run for the program's own.");
}

void Reading::refuse_overwritten_programs() const {
  trace_.symbolizer().refuse_overwritten_files();
}

std::vector<std::string> Reading::warnings() { return summarize(trace_, shortfall_).warnings; }

ExitStatus Reading::conclude() {
  const LossSummary summary = summarize(trace_, shortfall_);
  for (const std::string& warning : summary.warnings)
    warn(arguments_, warning.starts_with(warning_prefix_) ? warning : warning_prefix_ + warning);
  if (const SearchPlan& plan = trace_.symbolizer().plan();
      !arguments_.is_quiet && shortfall_.losses.kernel_stretches > 0 && !plan.kcore_folder.empty())
    tell("the recording also has what the kernel did. Add --kernel to see it.");
  if (!arguments_.is_strict || summary.losses.empty()) return ExitStatus::kDone;
  tell(fmt::format("{}: some of the trace is lost, which --strict does not allow: {}",
                   trace_.recording().file.name(), fmt::join(summary.losses, ", ")));
  return ExitStatus::kFound;
}

void Source::reduce(Reducer& reducer) {
  CallPairer pairer(reducer);
  read(pairer);
}

void Source::reduce_both_ways(Reducer& siblings, Reducer& nested) {
  nest_tail_calls(true);
  reduce_to_totals(*this, nested);
  nest_tail_calls(false);
  reduce_to_totals(*this, siblings);
}

std::vector<Outlier> Source::outliers() {
  Outliers found(context());
  reduce_to_totals(*this, found);
  return found.ranked();
}

void reduce_to_totals(Source& source, Reducer& reducer) {
  if (!JitMerger::is_needed(source.context().code)) return source.reduce(reducer);
  CallPairer pairer(reducer);
  JitMerger merger(source.context().code, pairer);
  source.read(merger);
}

std::string words_for_input(const ReadArguments& arguments, const std::string& file) {
  // What came through a pipe cannot be read again.
  std::string words = arguments.trace.raw ? "" : " " + shell_quoted(file == "-" ? "FILE" : file);
  for (const std::string& word : arguments.input_options) words += " " + shell_quoted(word);
  return words;
}

std::string words_for_frames(const ReadArguments& arguments) {
  return words_for_input(arguments, arguments.file) +
         (arguments.trace.shows_kernel ? " --kernel" : "") +
         (arguments.trace.selection.shows_inlined ? " --inline" : "");
}

void warn(const ReadArguments& arguments, const std::string& warning) {
  if (!arguments.is_quiet) tell("warning: " + warning);
}

std::vector<std::string> unmatched_names(const Source& source, std::string_view option,
                                         const std::vector<std::string>& functions) {
  const TraceContext& context = source.context();
  const bool sees_inlined = source.selection().shows_inlined;
  NoSink nowhere;
  Census census(context, sees_inlined, nowhere);
  for (uint32_t id = 0; id < context.code.functions.size(); ++id) {
    if (sees_inlined || !context.is_inlined(FunctionId{id})) census.add(FunctionId{id});
  }
  return census.warnings_about(option, functions);
}

void check_names(Source& source, const ReadArguments& arguments, std::string_view option,
                 const std::vector<std::string>& functions) {
  if (functions.empty()) return;
  const std::vector<std::string> unmatched = unmatched_names(source, option, functions);
  if (unmatched.size() == functions.size()) {
    source.conclude();
    throw Error("{}", unmatched.front());
  }
  for (const std::string& warning : unmatched) warn(arguments, warning);
}

bool is_recording(const std::string& path) {
  std::error_code absent;
  if (std::filesystem::is_regular_file(path + "/data", absent) && is_recording(path + "/data"))
    return true;
  if (std::filesystem::is_directory(path, absent))
    return std::filesystem::exists(path + "/" + std::string(kPackIndex), absent);
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  if (is_pack_archive(path)) return true;
  std::string magic(perf::kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  return magic == perf::kMagic;
}

bool is_readable_input(const std::string& path) {
  std::error_code absent;
  return path == "-" || std::filesystem::is_fifo(path, absent) || is_recording(path) ||
         xray::is_xray_log(path);
}

bool wants_json(const ReadArguments& arguments) {
  static constexpr std::array<FormatName, 2> kFormats{{{"text", ".txt"}, {"json", ".json"}}};
  return choose_format(arguments, std::span<const FormatName>(kFormats)) == 1;
}

void refuse_foreign_ending(const std::string& output, std::string_view advice) {
  const std::string ending = std::filesystem::path(output).extension();
  if (std::ranges::count(kEndingsOfFormats, absl::AsciiStrToLower(ending)) > 0)
    throw Error("{}: this command writes no {} files. {}", output, ending, advice);
}

size_t choose_format(const ReadArguments& arguments, std::span<const FormatName> formats) {
  const std::string ending =
      absl::AsciiStrToLower(std::filesystem::path(arguments.output).extension().string());
  std::string names;
  for (size_t i = 0; i < formats.size(); ++i) {
    const bool is_chosen = arguments.format.empty() ? !ending.empty() && formats[i].ending == ending
                                                    : formats[i].name == arguments.format;
    const bool is_usual_name = arguments.format.empty() && !formats[i].other_name.empty() &&
                               fnmatch(std::string(formats[i].other_name).c_str(),
                                       base_name(arguments.output).c_str(), 0) == 0;
    if (is_chosen || is_usual_name) return i;
    names += fmt::format("{}{}", i == 0 ? "" : ", ", formats[i].name);
  }
  if (!arguments.format.empty())
    throw Error("-f {}: no such format. This command has: {}", arguments.format, names);
  refuse_foreign_ending(arguments.output,
                        fmt::format("Choose another ending, or a format with -f: {}", names));
  return 0;
}

}  // namespace pt2calls
