#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/reading.h"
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

ExitStatus write_xray(const ReadArguments& arguments, XrayLogWriter::Form form,
                      std::string map_path) {
  Reading reading(arguments);
  const auto log = reading.open_output(arguments.output);
  if (form == XrayLogWriter::Form::kBinary && log->is_terminal()) {
    throw Error("an XRay log is binary, and the output is a terminal. Name a file with -o.");
  }
  if (map_path.empty() && log->is_regular_file()) map_path = arguments.output + ".map";
  if (map_path == arguments.output)
    throw Error("{}: the log and its map need different files", map_path);
  const auto map = map_path.empty() ? nullptr : reading.open_output(map_path);
  if (map) map->refuse_to_replace(arguments.output);

  const TraceContext& context = reading.trace().context();
  XrayLogWriter writer(context, form, *log, map.get());
  const Shortfall shortfall = reading.trace().read(writer);
  log->flush();
  if (map) map->commit();
  log->commit();
  const ExitStatus status = reading.conclude(shortfall);
  if (arguments.is_quiet) return status;
  if (context.simulated) tell(kSimulatedNotice);
  if (!context.has_time) tell("the recording has no time, so the log's clock counts instructions");
  if (map && log->is_regular_file()) {
    tell(fmt::format(
        "wrote {} and its names, {}. Read them with:\n"
        "llvm-xray account {} --instr_map={} --sort=sum --sortorder=dsc --top=20",
        arguments.output, map_path, shell_quoted(arguments.output), shell_quoted(map_path)));
  }
  return status;
}

}  // namespace

ExitStatus calls_command(const ReadArguments& arguments, const std::string& map_path) {
  refuse_reserved_ending(arguments);
  const CallsFormat& format = choose_format(arguments, kCallsFormats);
  if (format.xray_form) return write_xray(arguments, *format.xray_form, map_path);
  if (!map_path.empty()) throw Error("--map goes with an XRay log. Add -f xray, or leave it out.");
  Reading reading(arguments);
  const auto out = reading.open_output(arguments.output);
  const Shortfall shortfall =
      reading.trace().read(*format.make_view(reading.trace().context(), *out));
  out->commit();
  return reading.conclude(shortfall);
}

}  // namespace pt2calls
