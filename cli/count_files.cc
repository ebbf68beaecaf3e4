#include "cli/count_files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "analysis/line_counts.h"
#include "base/error.h"
#include "filters/frame_filter.h"
#include "views/count_formats.h"

namespace pt2calls {
namespace {

CodeCounts count_all(Reading& reading) {
  return reading.count_instructions({[](FunctionId) { return true; }});
}

// Returns the modules of --module, or else the programs, but only those that ran.
std::set<ModuleId> modules_to_describe(Reading& reading, const CodeCounts& counts) {
  std::set<ModuleId> modules;
  for (const auto& [function, unused] : counts.functions) {
    const ModuleId module = reading.context().code.functions[function].module;
    const ElfFile* const file = reading.trace().symbolizer().image(module).file().elf.get();
    if (file != nullptr && (!reading.selection().modules.empty() || file->is_program()))
      modules.insert(module);
  }
  if (modules.empty()) {
    reading.conclude();
    throw Error(
        "no code of a program ran in what was chosen. Name a library with --module NAME; 'pt2calls "
        "info' lists the files.");
  }
  return modules;
}

void write_profile_of_one_file(Reading& reading, const ReadArguments& arguments, OutputFile& out,
                               decltype(write_bolt) write) {
  const CodeCounts counts = count_all(reading);
  const std::set<ModuleId> modules = modules_to_describe(reading, counts);
  std::vector<std::string> names;
  names.reserve(modules.size());
  for (const ModuleId module : modules)
    names.push_back(reading.context().code.modules[module].path);
  if (modules.size() > 1)
    throw Error("this format describes one file. Choose it with --module NAME, among: {}",
                fmt::join(names, ", "));
  write({reading.facts(), counts, arguments.view.sources}, *modules.begin(), out);
}

}  // namespace

void warn_of_changed_sources(const ReadArguments& arguments, const SourceVersions& sources) {
  for (const auto& [path, version] : sources) {
    const std::string doubt = arguments.view.sources.read(path, version).doubt;
    if (!doubt.empty()) warn(arguments, doubt);
  }
}

void write_callgrind_file(Reading& reading, const ReadArguments& arguments, OutputFile& out) {
  CallSites calls;
  const CodeCounts counts = reading.count_and_reduce(calls);
  write_callgrind({reading.facts(), counts, arguments.view.sources}, calls,
                  reading.selection().shows_inlined, out);
}

void write_lcov_file(Reading& reading, const ReadArguments& arguments, OutputFile& out) {
  const CodeCounts counts = count_all(reading);
  const auto is_shown = frame_test(reading.selection(), reading.context());
  std::vector<FunctionId> functions;
  for (const ModuleId module : modules_to_describe(reading, counts))
    std::ranges::copy_if(reading.trace().symbolizer().image(module).all_functions(),
                         std::back_inserter(functions), [&](FunctionId id) {
                           return is_shown(id) && reading.context().code.functions[id].is_traced;
                         });
  if (write_lcov({reading.facts(), counts, arguments.view.sources}, functions, out) == 0)
    throw Error(
        "the code has no line numbers, which coverage needs. Build it with -g, or give its debug "
        "file with --debug-dir DIR.");
  // The file has only line numbers, and its reader puts them beside the source that is there now.
  SourceVersions sources;
  Symbolizer& symbolizer = reading.trace().symbolizer();
  for (const FunctionId id : functions) {
    const Function& function = reading.context().code.functions[id];
    if (const std::optional<SourceLine> start = symbolizer.source_of(id))
      note_source_version(with_whole_path(*start).path, symbolizer.image(function.module),
                          function.entry, sources);
  }
  warn_of_changed_sources(arguments, sources);
}

void write_bolt_file(Reading& reading, const ReadArguments& arguments, OutputFile& out) {
  write_profile_of_one_file(reading, arguments, out, write_bolt);
}

void write_profgen_file(Reading& reading, const ReadArguments& arguments, OutputFile& out) {
  write_profile_of_one_file(reading, arguments, out, write_profgen);
}

}  // namespace pt2calls
