#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/xray_objects.h"
#include "views/jsonl.h"
#include "views/tree.h"
#include "xray/log_writer.h"

namespace pt2calls {
namespace {

struct CallsFormat {
  FormatName name;
  std::unique_ptr<RecordSink> (*make_view)(const TraceContext&, OutputFile&) = nullptr;
  std::optional<XrayLogWriter::Form> xray_form;  // These have a names map beside them.
};

constexpr std::array<CallsFormat, 4> kCallsFormats{{
    {{"tree", ".txt"}, make_tree_view},
    {{"jsonl", ".jsonl"}, make_jsonl_view},
    {{"xray", ".xray"}, nullptr, XrayLogWriter::Form::kBinary},
    {{"xray-yaml", ".yaml"}, nullptr, XrayLogWriter::Form::kYaml},
}};

// Writing a tree into a file with one of these endings would stand in the way of their formats.
void refuse_reserved_ending(const ReadArguments& arguments) {
  const std::string ending = std::filesystem::path(arguments.output).extension();
  for (const std::string_view reserved : {".json", ".pftrace", ".folded", ".svg"}) {
    if (arguments.format.empty() && ending == reserved) {
      throw Error("{}: no format goes with the ending {}. Choose one with -f.", arguments.output,
                  ending);
    }
  }
}

std::unique_ptr<OutputFile> open_log(const Source& source, const std::string& path,
                                     XrayLogWriter::Form form) {
  auto log = source.open_output(path);
  if (form == XrayLogWriter::Form::kBinary && log->is_terminal()) {
    throw Error("an XRay log is binary, and the output is a terminal. Name a file with -o.");
  }
  return log;
}

// `map` is what llvm-xray is to take the names from; it may be empty.
ExitStatus conclude_log(Source& source, const ReadArguments& arguments, const OutputFile& log,
                        const std::string& map) {
  const ExitStatus status = source.conclude();
  if (arguments.is_quiet) return status;
  if (source.context().simulated) tell(kSimulatedNotice);
  if (!source.context().has_time)
    tell("the recording has no time, so the log's clock counts instructions");
  if (!map.empty() && log.is_regular_file()) {
    tell(
        fmt::format("wrote {}. Read it with:\nllvm-xray account {} --instr_map={} --sort=sum "
                    "--sortorder=dsc --top=20{}",
                    arguments.output, shell_quoted(arguments.output), shell_quoted(map),
                    arguments.xray.projects_sleds ? " --deduce-sibling-calls --keep-going" : ""));
  }
  return status;
}

ExitStatus write_xray(const ReadArguments& arguments, XrayLogWriter::Form form) {
  const std::unique_ptr<Source> source = open_source(arguments);
  const auto log = open_log(*source, arguments.output, form);
  std::string map_path = arguments.xray.map;
  if (map_path.empty() && log->is_regular_file()) map_path = arguments.output + ".map";
  if (map_path == arguments.output)
    throw Error("{}: the log and its map need different files", map_path);
  const auto map = map_path.empty() ? nullptr : source->open_output(map_path);
  if (map) map->refuse_to_replace(arguments.output);

  XrayLogWriter writer(source->context(), form, *log, map.get());
  source->read(writer);
  log->flush();
  if (map) map->commit();
  log->commit();
  return conclude_log(*source, arguments, *log, map_path);
}

ExitStatus write_sleds(const ReadArguments& arguments, XrayLogWriter::Form form) {
  Reading reading(arguments);
  const auto log = open_log(reading, arguments.output, form);
  require_sleds(reading.trace());
  const TraceContext& context = reading.context();
  xray::SledProjection projection(context, reading.trace().symbolizer(),
                                  stated_objects(arguments.xray, reading.trace()));
  XrayLogWriter writer(context, form, *log, nullptr);
  xray::SledLogWriter sleds(projection, writer);
  reading.read_with_markers(sleds);
  log->commit();
  if (!arguments.is_quiet) warn_of_unnumbered_libraries(projection, context);
  const xray::ObjectTable& objects = projection.objects().objects_of(-1);
  return conclude_log(reading, arguments, *log,
                      objects.contains(0) ? context.code.modules[objects.at(0)].path : "");
}

}  // namespace

ExitStatus calls_command(const ReadArguments& arguments) {
  refuse_reserved_ending(arguments);
  const CallsFormat& format = choose_format(arguments, kCallsFormats);
  if (format.xray_form)
    return (arguments.xray.projects_sleds ? write_sleds : write_xray)(arguments, *format.xray_form);
  if (!arguments.xray.map.empty() || arguments.xray.projects_sleds) {
    throw Error("{} goes with an XRay log. Add -f xray, or leave it out.",
                arguments.xray.projects_sleds ? "--sleds" : "--map");
  }
  const std::unique_ptr<Source> source = open_source(arguments);
  const auto out = source->open_output(arguments.output);
  source->read(*format.make_view(source->context(), *out));
  out->commit();
  return source->conclude();
}

}  // namespace pt2calls
