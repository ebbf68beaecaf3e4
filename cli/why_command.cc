#include <fmt/ranges.h>

#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "views/delay.h"

namespace pt2calls {
namespace {

void refuse_unless_comparable(const CallSample::Picked& picked, const ReadArguments& arguments) {
  constexpr size_t kMostNames = 5;
  const std::string name = fmt::to_string(fmt::join(arguments.listed_functions, ","));
  if (picked.names.size() > 1)
    throw Error(
        "why {}: this matches {} functions. Name one, such as: {}", name, picked.names.size(),
        printable(fmt::to_string(fmt::join(picked.names | std::views::take(kMostNames), "; "))));
  if (picked.calls == 0)
    throw Error(
        "why {}: no call of it begins in what the filters leave. Inlined calls do not count", name);
  if (arguments.slow.call && !picked.slowest)
    throw Error("--call {}: this is no call of {}. See: pt2calls list {}",
                arguments.slow.call->text(), name, shell_quoted(name));
  if (picked.calls_over_limit == picked.calls)
    throw Error("--slower-than: all {} took longer, so no typical call is left",
                counted(picked.calls, "call"));
  if (picked.typical.empty())
    throw Error(
        "why {}: there is no typical call to hold a slow one against. That takes a second call "
        "which ended in the trace and has no gap",
        name);
}

}  // namespace

ExitStatus why_command(const ReadArguments& typed) {
  constexpr size_t kCausesInText = 4;
  constexpr size_t kCausesInJson = 20;
  ReadArguments arguments = typed;
  arguments.trace.shows_kernel |= typed.slow.call && typed.slow.call->in_kernel;
  const bool writes_json = wants_json(arguments);
  Reading reading(arguments);
  if (!reading.context().has_time)
    throw Error("{}: the recording has no time, so no call is slow. Record without tsc=0",
                arguments.file);
  const auto out = reading.open_output(arguments.output);
  const std::vector<std::string> functions = reading.with_partial_names(arguments.listed_functions);
  const size_t usual_causes = writes_json ? kCausesInJson : kCausesInText;
  const Explanation explanation = reading.explain_slow_calls(
      functions, arguments.view.top > 0 ? arguments.view.top : usual_causes);
  check_names(reading, arguments, "why", functions);

  refuse_unless_comparable(explanation.calls, arguments);
  const DelayReport report{reading.context(),
                           explanation.calls,
                           explanation.delay,
                           explanation.meters,
                           arguments.slow,
                           !reading.trace().recording().wakings.empty(),
                           reading.trace().recording().config.has_cyc,
                           arguments.view.names,
                           words_for_frames(arguments)};
  write_paged(arguments.view, *out,
              [&] { (writes_json ? write_delay_json : write_delay_text)(report, *out); });
  out->commit();
  return reading.conclude();
}

}  // namespace pt2calls
