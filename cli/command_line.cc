#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <sched.h>

#include "base/error.h"
#include "symbolizer/build_id_cache.h"

namespace pt2calls {
namespace {

constexpr unsigned kMostJobs = 256;

unsigned available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0
             ? std::min<unsigned>(CPU_COUNT(&cores), kMostJobs)
             : 1;
}

void add_read_options(CLI::App& command, ReadArguments& arguments, const std::string& formats) {
  SearchOptions& search = arguments.trace.search;
  command.add_option("FILE", arguments.file, "The recording; - is standard input [perf.data]")
      ->type_name("");
  command.add_option("-f,--format", arguments.format, formats)->type_name("FORMAT");
  command
      .add_option("-o,--output", arguments.output,
                  "Where to write; without -f its ending chooses the format [-]")
      ->type_name("OUT");
  command
      .add_option_function<std::string>(
          "--plt", [&](const std::string& mode) { arguments.trace.hides_plt = mode == "hide"; },
          "Whether PLT stubs and the lazy resolver are in the output [show]")
      ->check(CLI::IsMember({"show", "hide"}))
      ->type_name("");
  command
      .add_option("--vdso", search.vdso_files,
                  "The recording machine's vdso; repeat for 32 and 64 bits")
      ->check(CLI::ExistingFile.description(""))
      ->allow_extra_args(false)
      ->type_name("FILE");
  const auto add_folder = [&](const char* name, std::string& value, const char* help) {
    command.add_option(name, value, help)
        ->check(CLI::ExistingDirectory.description(""))
        ->type_name("DIR");
  };
  add_folder("--symfs", search.symfs, "Look for the recorded paths under this folder");
  add_folder("--buildid-dir", search.build_id_cache, "perf's build-id cache [~/.debug]");
  add_folder("--debug-dir", search.debug_folder,
             "The folder of separate debug files [/usr/lib/debug]");
  command
      .add_option("--jobs", arguments.trace.decode.jobs,
                  "How many threads decode [one for each core]")
      ->check(CLI::Range(1U, kMostJobs).description(""))
      ->type_name("N");
  command
      .add_option_function<std::string>(
          "--engine",
          [&](const std::string& name) {
            arguments.trace.decode.engine =
                name == "libipt" ? EngineKind::kLibipt : EngineKind::kCached;
          },
          "The fast decoder, or the reference [cached]")
      ->check(CLI::IsMember({"cached", "libipt"}))
      ->type_name("");
  command.add_flag("--strict", arguments.is_strict, "Exit with status 1 if any trace is lost");
  command.add_flag("--quiet", arguments.is_quiet, "Say nothing but errors");
}

void add_simulate_options(CLI::App& command, SimulateArguments& arguments) {
  command
      .add_option("COMMAND", arguments.command, "The program to run and its arguments, after --")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", arguments.output, "The recording to write [perf.data]")
      ->type_name("FILE");
  command
      .add_option("--start-at", arguments.start_symbol,
                  "Run at full speed until this function is reached")
      ->type_name("SYMBOL");
  command
      .add_option("--encoding", arguments.encoding,
                  "How the simulated processor writes, as in cpus=4,cyc")
      ->type_name("SETTINGS");
  command
      .add_option("--buildid-dir", arguments.build_id_cache, "Where to save the vdso [~/.debug]")
      ->type_name("DIR");
  command.add_flag("--quiet", arguments.is_quiet, "Say nothing but errors");
}

}  // namespace

ExitStatus run_command_line(int argc, const char* const* argv) {
  ReadArguments read;
  read.trace.search.build_id_cache = default_build_id_cache();
  read.trace.decode.jobs = available_cores();
  std::string map_path;
  SimulateArguments simulation{.build_id_cache = default_build_id_cache()};

  CLI::App app("Shows every call in a recording made with Intel Processor Trace.", "pt2calls");
  app.set_version_flag("--version", "pt2calls " PT2CALLS_VERSION);
  app.require_subcommand(0, 1);
  add_read_options(app, read, "tree, jsonl, xray or xray-yaml [tree]");
  app.add_option("--map", map_path, "Where an XRay log's names go [OUT.map]")->type_name("FILE");
  app.footer("Example:\n  perf record -e intel_pt//u ./prog\n  pt2calls perf.data");

  CLI::App* report = app.add_subcommand("report", "Calls, time and instructions for each function");
  add_read_options(*report, read, "text, csv or json [text]");
  report->footer("Example:\n  pt2calls report perf.data -f csv");

  CLI::App* info =
      app.add_subcommand("info", "What was recorded, which files it needs, what is lost");
  add_read_options(*info, read, "text or json [text]");
  info->footer("Example:\n  pt2calls info perf.data --symfs /mnt/target");

  CLI::App* simulate = app.add_subcommand("simulate", "Make a recording without Intel PT");
  add_simulate_options(*simulate, simulation);
  simulate->footer("Example:\n  pt2calls simulate -o perf.data --start-at main -- ./prog");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return ExitStatus::kDone;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw Error("{}\nSee 'pt2calls {}--help'.", error.what(),
                chosen.empty() ? "" : chosen.front()->get_name() + " ");
  }
  if (report->parsed()) return report_command(read);
  if (info->parsed()) return info_command(read);
  if (simulate->parsed()) return simulate_command(simulation);
  return calls_command(read, map_path);
}

}  // namespace pt2calls
