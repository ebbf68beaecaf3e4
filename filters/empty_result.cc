#include "filters/empty_result.h"

#include <fmt/format.h>

#include <vector>

#include "base/text.h"
#include "filters/patterns.h"

namespace pt2calls {
namespace {

// The options that can drop a call, as the user might have typed them.
std::vector<std::string> filter_options_of(const RecordSelection& selection) {
  std::vector<std::string> options;
  const auto add_list = [&](std::string_view option, const auto& values) {
    std::vector<std::string> words;
    words.reserve(values.size());
    for (const auto& value : values) words.emplace_back(as_typed(fmt::to_string(value)));
    if (!words.empty()) options.push_back(fmt::format("{} {}", option, fmt::join(words, ",")));
  };
  if (const std::optional<TimeWindow>& period = selection.period) {
    options.push_back(fmt::format("{} from {} to {}", period->skips_earlier ? "--seek" : "--time",
                                  format_duration(period->from),
                                  period->to ? format_duration(*period->to) : "the end"));
  }
  if (selection.call) options.emplace_back("--call");
  add_list("--pid", selection.pids);
  add_list("--tid", selection.tids);
  add_list("--comm", selection.comms);
  add_list("--between", selection.between);
  add_list("--root", selection.roots);
  if (selection.min_duration_ns > 0)
    options.push_back("--min-duration " + format_duration(selection.min_duration_ns));
  add_list("--only", selection.only);
  add_list("--exclude", selection.exclude);
  add_list("--module", selection.modules);
  add_list("--exclude-module", selection.excluded_modules);
  if (selection.hides_plt) options.emplace_back("--plt hide");
  return options;
}

}  // namespace

std::string period_past_end_warning(const TimeWindow& period, uint64_t length_ns) {
  return fmt::format(
      "the result is empty, because the chosen period begins at {} and the trace ends at "
      "{}.\nTimes count from "
      "the "
      "start of the trace.",
      format_duration(period.from), format_duration(length_ns));
}

std::string no_call_passes_warning(const RecordSelection& selection) {
  const std::vector<std::string> options = filter_options_of(selection);
  if (options.empty()) return "the result is empty, because the trace has no calls.";
  return printable(fmt::format("the result is empty, because no call passes {}{}.",
                               options.size() > 1 ? "all of these filters: " : "",
                               fmt::join(options, "; ")));
}

}  // namespace pt2calls
