#include "views/report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "views/json.h"

namespace pt2calls {
namespace {

constexpr int kReportVersion = 1;

}  // namespace

void write_report_text(const TraceContext& context, const Profile& profile, OutputFile& out) {
  if (context.simulated) out.write(fmt::format("# {}\n", kSimulatedNotice));
  const auto write_row = [&](const auto&... cells) {
    out.write(fmt::format("{:>10} {:>12} {:>12} {:>13} {:>13}  {:<22} {}\n", cells...));
  };
  const auto time = [&](uint64_t ns) { return context.has_time ? format_duration(ns) : "-"; };
  const auto insns = [&](uint64_t count) {
    return context.is_xray_log ? "-" : std::to_string(count);
  };
  std::string missing_exits;
  write_row("calls", "total", "self", "insns", "self insns", "module", "function");
  for (const FunctionTotals& row : profile.rows()) {
    write_row(row.calls, time(row.total.ns), time(row.self.ns), insns(row.total.insns),
              insns(row.self.insns), printable(context.module_of(row.function).name),
              printable(context.code.functions[row.function].name));
    if (!context.is_xray_log || row.missing_exits == 0) continue;
    missing_exits += fmt::format("{:>10}  {}\n", row.missing_exits,
                                 printable(context.code.functions[row.function].name));
  }
  out.write("\nBalance:\n" + profile.balance().as_text());
  if (missing_exits.empty()) return;
  out.write("\nExits that the log lacks, as after longjmp, an exception or a call of exit:\n" +
            missing_exits);
}

std::string csv_field(std::string_view text) {
  std::string field = printable(text);
  if (field.find_first_of("=+-@") == 0) field.insert(0, 1, '\'');
  if (field.find_first_of(",\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

void write_report_csv(const TraceContext& context, const Profile& profile, OutputFile& out) {
  const auto time = [&](uint64_t ns) { return context.has_time ? std::to_string(ns) : ""; };
  const auto insns = [&](uint64_t count) {
    return context.is_xray_log ? "" : std::to_string(count);
  };
  out.write("function,module,address,calls,total_ns,self_ns,insns,self_insns,clock\n");
  for (const FunctionTotals& row : profile.rows()) {
    const Function& function = context.code.functions[row.function];
    out.write(fmt::format("{},{},{:#x},{},{},{},{},{},{}\n", csv_field(function.name),
                          csv_field(context.module_of(row.function).name), function.entry.value,
                          row.calls, time(row.total.ns), time(row.self.ns), insns(row.total.insns),
                          insns(row.self.insns), context.clock_name()));
  }
}

void write_report_json(const TraceContext& context, const Profile& profile, OutputFile& out) {
  Json functions = Json::array();
  for (const FunctionTotals& row : profile.rows()) {
    const Function& function = context.code.functions[row.function];
    functions.push_back({{"function", function.name},
                         {"module", context.module_of(row.function).name},
                         {"address", fmt::format("{:#x}", function.entry.value)},
                         {"calls", row.calls},
                         {"total_ns", value_if(context.has_time, row.total.ns)},
                         {"self_ns", value_if(context.has_time, row.self.ns)},
                         {"insns", value_if(!context.is_xray_log, row.total.insns)},
                         {"self_insns", value_if(!context.is_xray_log, row.self.insns)},
                         {"missing_exits", row.missing_exits}});
  }
  const Json report{{"version", kReportVersion},
                    {"clock", context.clock_name()},
                    {"simulated", context.simulated},
                    {"functions", std::move(functions)},
                    {"threads", profile.balance().as_json()}};
  out.write(to_text(report, 2) + "\n");
}

}  // namespace pt2calls
