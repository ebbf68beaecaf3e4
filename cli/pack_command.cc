#include <fmt/core.h>

#include <string>

#include "base/text.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "inputs/pack_writer.h"
namespace pt2calls {

ExitStatus pack_command(const ReadArguments& arguments) {
  Reading reading(arguments);
  Trace& trace = reading.trace();
  const PackOutcome outcome = write_pack(trace.recording(), reading.recording_path(), trace.raw(),
                                         trace.symbolizer(), arguments.output);
  for (const ModuleId id : outcome.missing) {
    std::string text =
        printable(trace.context().code.modules[id].path) + " was not found, so the pack lacks it.";
    for (const std::string& reason : trace.symbolizer().image(id).file().refused)
      text += "\nRefused " + printable(reason) + ".";
    warn(arguments, text +
                        "\nPack on the recording machine, or name the files with --symfs DIR or "
                        "--buildid-dir DIR.");
  }
  if (!arguments.is_quiet) {
    tell(fmt::format("packed the recording and {}, {} in all. Read it anywhere with: pt2calls {}",
                     counted(outcome.files, "file"), format_size(outcome.bytes),
                     shell_quoted(arguments.output)));
  }
  const ExitStatus status = reading.conclude();
  return arguments.is_strict && !outcome.missing.empty() ? ExitStatus::kFound : status;
}

}  // namespace pt2calls
