#include <fmt/ranges.h>

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "cli/columns.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "views/coverage.h"
#include "views/report.h"
namespace pt2calls {
namespace {

struct ReportFormat {
  FormatName name;
  void (*write)(const Report&, OutputFile&);
  void (*write_coverage)(const Coverage&, OutputFile&);
};

constexpr std::array<ReportFormat, 3> kReportFormats{{
    {{"text", ".txt"}, write_report_text, write_coverage_text},
    {{"csv", ".csv"}, write_report_csv, write_coverage_csv},
    {{"json", ".json"}, write_report_json, write_coverage_json},
}};

ExitStatus report_coverage(const ReadArguments& arguments, const ReportFormat& format) {
  Reading reading(arguments);
  const auto out = reading.open_output(arguments.output);
  Profile profile(reading.context(), {});
  reading.reduce(profile);
  const Coverage coverage =
      coverage_of(reading.facts(), reading.trace().options().selection.modules, profile,
                  arguments.view.shows_source);
  write_paged(arguments.view, *out, [&] { format.write_coverage(coverage, *out); });
  out->commit();
  if (coverage.modules.empty())
    warn(arguments,
         "no such file was found, so there are no functions to list. 'pt2calls info' names the "
         "files for --module.");
  return reading.conclude();
}

void warn_of_nameless_code(const ReadArguments& arguments, const TraceContext& context,
                           const Profile& profile) {
  constexpr uint64_t kLeastPercent = 20;
  std::map<ModuleId, uint64_t> nameless;
  uint64_t all = 0;
  for (const FunctionTotals* row : profile.rows()) {
    const Function& function = context.code.functions[row->function];
    const uint64_t own = context.has_time ? row->self.ns : row->self.insns;
    all += own;
    if (function.role != Role::kMissing &&
        function.name.starts_with(context.module_of(row->function).name + "+0x"))
      nameless[function.module] += own;
  }
  for (const auto& [id, own] : nameless) {
    const Module& module = context.code.modules[id];
    if (own * 100 <= all * kLeastPercent || module.build_id.empty() ||
        !module.path.starts_with('/'))
      continue;
    warn(arguments,
         fmt::format("{0}: {1}% of the time is in functions of this file that have no name.\n"
                     "Install its debug package: {2}. Or set DEBUGINFOD_URLS, or give a debug file "
                     "with --debug-dir DIR.",
                     printable(module.path), own * 100 / all,
                     module.name == "libc.so.6"
                         ? "libc6-dbg on Debian"
                         : "on Debian, add -dbgsym to the name that 'dpkg -S' gives"));
  }
}

ExitStatus report_calls(const ReadArguments& arguments, const ReportFormat& format,
                        const Focus& typed) {
  const std::unique_ptr<Source> source = open_source(arguments);
  const auto out = source->open_output(arguments.output);
  const Focus focus{typed.kind, source->with_partial_names(typed.functions)};
  const bool shows_callers = focus.kind == Focus::Kind::kCallers;
  // Text has only the totals with tail callees, and the other formats have both kinds.
  const bool is_text = format.write == write_report_text;
  const bool is_typed_nested = source->selection().nests_tail_calls || source->context().is_log();
  const bool has_both = !is_typed_nested && !is_text;
  const bool is_only_nested = is_typed_nested || (is_text && !arguments.chooses_tail_calls);
  const ChosenColumns columns =
      choose_columns(arguments, *source, column_names(), format.write == write_report_json, true);
  Profile nested(source->context(), focus, false);
  Profile profile(source->context(), focus,
                  !is_text || needs_durations(arguments.report.order) ||
                      std::ranges::any_of(columns.names, needs_durations));
  source->nest_tail_calls(is_only_nested);
  has_both ? source->reduce_both_ways(profile, nested) : reduce_to_totals(*source, profile);
  MeteredProfile metered(source->context(), columns.meters, focus);
  if (!columns.meters.empty()) reduce_to_totals(*source, metered);
  Report report{source->context(),
                profile,
                arguments.report.order,
                "",
                arguments.view.shows_source,
                arguments.view.names,
                columns.names,
                arguments.view.top,
                focus.kind,
                source->xray_overhead(),
                is_only_nested ? &profile : &nested,
                columns.meters,
                metered};
  if (focus.kind != Focus::Kind::kAll)
    report.title =
        fmt::format("the calls {} {}, by {}", shows_callers ? "of" : "from",
                    fmt::join(typed.functions, ", "), shows_callers ? "caller" : "callee");
  write_paged(arguments.view, *out, [&] { format.write(report, *out); });
  out->commit();
  if (focus.kind == Focus::Kind::kAll) {
    warn_of_nameless_code(arguments, source->context(), profile);
    return source->conclude();
  }
  const std::vector<std::string> unmatched =
      unmatched_names(*source, shows_callers ? "--callers" : "--callees", focus.functions);
  for (const std::string& warning : unmatched) warn(arguments, warning);
  if (unmatched.empty() && profile.rows().empty())
    warn(arguments, "the result is empty, because no such call is among those that were chosen.");
  return source->conclude();
}

}  // namespace

std::vector<std::string_view> report_formats() { return names_of(kReportFormats); }

ExitStatus report_command(const ReadArguments& arguments) {
  const ReportFormat& format = choose_format(arguments, kReportFormats);
  const ReportArguments& report = arguments.report;
  if (report.shows_coverage) return report_coverage(arguments, format);
  if (!report.callers_of.empty())
    return report_calls(arguments, format, {Focus::Kind::kCallers, report.callers_of});
  if (!report.callees_of.empty())
    return report_calls(arguments, format, {Focus::Kind::kCallees, report.callees_of});
  return report_calls(arguments, format, {});
}

}  // namespace pt2calls
