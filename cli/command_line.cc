#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include <optional>
#include <string>

#include "base/error.h"
#include "cli/durations.h"
#include "cli/selection_options.h"
#include "symbolizer/build_id_cache.h"
#include "views/report.h"

namespace pt2calls {
namespace {

void add_read_options(CLI::App& command, ReadArguments& arguments, const std::string& formats) {
  SearchOptions& search = arguments.trace.search;

  command.add_option("-f,--format", arguments.format, formats)->type_name("FORMAT");
  command
      .add_option("-o,--output", arguments.output,
                  "Where to write; without -f its ending chooses the format [-]")
      ->type_name("OUT");
  command
      .add_option_function<std::string>(
          "--plt",
          [&](const std::string& mode) { arguments.trace.selection.hides_plt = mode == "hide"; },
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
  command.add_option("--jobs", arguments.trace.jobs, "How many threads decode [one for each core]")
      ->check(CLI::Range(1U, kMostJobs).description(""))
      ->type_name("N");
  command
      .add_option_function<std::string>(
          "--engine",
          [&](const std::string& name) {
            arguments.trace.engine = name == "libipt" ? EngineKind::kLibipt : EngineKind::kCached;
          },
          "The fast decoder, or the reference [cached]")
      ->check(CLI::IsMember({"cached", "libipt"}))
      ->type_name("");
  command
      .add_option("--xray-patched", arguments.trace.xray_patched,
                  "The only functions that XRay had patched")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("FUNC,...");
  command.add_flag("--strict", arguments.is_strict, "Exit with status 1 if any trace is lost");
  command.add_flag("--quiet", arguments.is_quiet, "Say nothing but errors");
}

CLI::Option* add_file(CLI::App& command, ReadArguments& arguments) {
  return command
      .add_option("FILE", arguments.file, "The recording; - is standard input [perf.data]")
      ->type_name("");
}

void add_logs(CLI::App& command, XrayArguments& arguments) {
  command.add_option("LOG", arguments.logs, "XRay's logs of one run: basic, FDR or YAML")
      ->required()
      ->type_name("");
}

void add_objects(CLI::App& command, XrayArguments& arguments) {
  command
      .add_option("--object", arguments.objects,
                  "The library that has XRay's object number N; repeatable")
      ->allow_extra_args(false)
      ->type_name("N=LIB");
}

CLI::Option* add_program(CLI::App& command, XrayArguments& arguments) {
  return command.add_option("--exe", arguments.program, "The program that wrote an XRay log")
      ->type_name("PROG");
}

void add_view_options(CLI::App& command, ViewArguments& view) {
  command.add_flag("--source", view.shows_source, "Add each function's file and line");
  command.add_flag("--no-pager", view.avoids_pager, "Write straight to the terminal");
}

void add_report_options(CLI::App& command, ReadArguments& arguments) {
  ReportArguments& report = arguments.report;
  add_view_options(command, arguments.view);
  CLI::Option* order = command.add_option("--sort", report.order, "The column to sort by [total]")
                           ->check(CLI::IsMember(row_orders()))
                           ->type_name("");
  CLI::Option* callers =
      add_patterns(command, "--callers", report.callers_of, "Split FUNC's calls by their callers");
  CLI::Option* callees =
      add_patterns(command, "--callees", report.callees_of, "List what FUNC called itself")
          ->excludes(callers);
  command
      .add_flag("--coverage", report.shows_coverage,
                "List the functions of the program, or of --module, that ran and that did not")
      ->excludes(order, callers, callees, "--exe");
}

CLI::Option* add_calls_options(CLI::App& command, ReadArguments& arguments) {
  add_read_options(command, arguments,
                   "tree, jsonl, xray, xray-yaml, chrome, perfetto, folded or flame [tree]");
  add_selection(command, arguments.trace.selection);
  add_view_options(command, arguments.view);
  command.add_flag("--no-fold", arguments.view.keeps_repeats, "Give repeated calls a line each");
  command
      .add_option_function<std::string>(
          "--color",
          [&](const std::string& when) {
            arguments.view.colour = when == "auto"     ? ColourChoice::kAuto
                                    : when == "always" ? ColourChoice::kAlways
                                                       : ColourChoice::kNever;
          },
          "Whether the tree is coloured [auto]")
      ->check(CLI::IsMember({"auto", "always", "never"}))
      ->type_name("");
  add_objects(command, arguments.xray);
  return command.add_option("--map", arguments.xray.map, "Where an XRay log's names go [OUT.map]")
      ->type_name("FILE");
}

void add_diff_options(CLI::App& command, ReadArguments& arguments) {
  XrayArguments& xray = arguments.xray;
  add_file(command, arguments)->required();
  add_logs(command, xray);
  add_read_options(command, arguments, "text or json [text]");
  add_objects(command, xray);
  CLI::Option* threshold =
      command
          .add_option_function<std::string>(
              "--xray-threshold",
              [&xray](const std::string& text) {
                // XRay's own option is a bare number of microseconds.
                const bool is_bare = text.find_first_not_of("0123456789") == std::string::npos;
                xray.threshold_us =
                    parse_duration(is_bare ? text + "us" : text, "--xray-threshold") / 1000;
              },
              "XRay's func_duration_threshold_us, as in 5us")
          ->type_name("TIME");
  CLI::Option* depth =
      command.add_option("--xray-max-depth", xray.max_depth, "XRay's max_stack_depth")
          ->type_name("N");
  command.add_flag("--exact", xray.is_exact, "Excuse nothing")->excludes(threshold, depth);
  command.add_flag("--counts", xray.compares_counts,
                   "Compare the calls of each function, not their order");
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

  SimulateArguments simulation{.build_id_cache = default_build_id_cache()};

  CLI::App app("Shows every call in a recording made with Intel Processor Trace.", "pt2calls");
  app.set_version_flag("--version", "pt2calls " PT2CALLS_VERSION);
  app.require_subcommand(0, 1);
  add_file(app, read);
  CLI::Option* map = add_calls_options(app, read);
  add_period(app, read.trace.selection.period);
  app.add_flag("--sleds", read.xray.projects_sleds,
               "Write the log that XRay would have, with its own ids")
      ->excludes(map);
  for (CLI::Option* filter : app.get_options(is_filter)) filter->excludes("--sleds");
  app.footer("Example:\n  perf record -e intel_pt//u ./prog\n  pt2calls perf.data");

  CLI::App* report = app.add_subcommand("report", "Calls, time and instructions for each function");
  add_file(*report, read);
  add_period(*report, read.trace.selection.period);
  add_selection(*report, read.trace.selection);

  add_program(*report, read.xray)->excludes("--time", "--seek");
  add_objects(*report, read.xray);
  add_report_options(*report, read);
  add_read_options(*report, read, "text, csv or json [text]");
  report->footer("Example:\n  pt2calls report perf.data -f csv");

  CLI::App* info =
      app.add_subcommand("info", "What was recorded, which files it needs, what is lost");
  add_file(*info, read);
  add_read_options(*info, read, "text or json [text]");
  info->footer("Example:\n  pt2calls info perf.data --symfs /mnt/target");

  CLI::App* diff = app.add_subcommand("diff", "Compare a recording with XRay's own logs");
  add_diff_options(*diff, read);
  diff->footer("Example:\n  pt2calls diff perf.data xray-log.prog.*");

  CLI::App* symbolize =
      app.add_subcommand("symbolize", "Write XRay's own logs with every function named");
  add_logs(*symbolize, read.xray);
  symbolize->add_option("--recording", read.xray.recording, "A recording of the same build")
      ->type_name("FILE")
      ->excludes(add_program(*symbolize, read.xray));
  add_calls_options(*symbolize, read);
  symbolize->footer(
      "Example:\n  pt2calls symbolize xray-log.prog.* --recording perf.data -o named.xray");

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
  // A library function's caller would always be its stub.
  if (report->count("--callers") + report->count("--callees") > 0 && report->count("--plt") == 0)
    read.trace.selection.hides_plt = true;
  if (report->parsed()) return report_command(read);
  if (info->parsed()) return info_command(read);
  if (simulate->parsed()) return simulate_command(simulation);
  if (diff->parsed()) return diff_command(read);
  return calls_command(read);
}

}  // namespace pt2calls
