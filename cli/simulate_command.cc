#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "simulator/machine.h"
#include "simulator/stepper.h"
#include "symbolizer/build_id_cache.h"

namespace pt2calls {

ExitStatus simulate_command(const SimulateArguments& arguments) {
  const auto say = [&](const std::string& text) {
    if (!arguments.is_quiet) tell(text);
  };
  OutputFile out(arguments.output);
  Machine machine(parse_encoding(arguments.encoding), arguments.command, out);
  const SteppedRun run = step_through(arguments.command, arguments.start_symbol, machine);
  machine.finish();
  out.commit();

  for (const auto& [vdso, image] : run.vdsos) {
    try {
      cache_vdso(arguments.build_id_cache, vdso, image);
    } catch (const Error& error) {
      say(
          fmt::format("warning: the vdso was not saved: {}.\nThe recording will decode whole only "
                      "on this kernel. Choose another folder with --buildid-dir DIR.",
                      error.what()));
    }
  }
  if (!run.abnormal_end.empty()) say(arguments.command.front() + " " + run.abnormal_end);
  say(fmt::format("wrote {}: {} and {}, simulated. Read it with: pt2calls {}", arguments.output,
                  counted(machine.totals().insns, "instruction"),
                  counted(machine.totals().calls, "call"), shell_quoted(arguments.output)));
  return ExitStatus::kDone;
}

}  // namespace pt2calls
