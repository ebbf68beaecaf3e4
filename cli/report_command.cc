#include "cli/reading.h"
#include "views/report.h"

namespace pt2calls {
namespace {

struct ReportFormat {
  FormatName name;
  void (*write)(const TraceContext&, const Profile&, OutputFile&);
};

constexpr std::array<ReportFormat, 3> kReportFormats{{
    {{"text", ".txt"}, write_report_text},
    {{"csv", ".csv"}, write_report_csv},
    {{"json", ".json"}, write_report_json},
}};

}  // namespace

ExitStatus report_command(const ReadArguments& arguments) {
  const ReportFormat& format = choose_format(arguments, kReportFormats);
  Reading reading(arguments);
  const auto out = reading.open_output(arguments.output);
  Profile profile(reading.trace().context());
  const Shortfall shortfall = reading.trace().read(profile);
  format.write(reading.trace().context(), profile, *out);
  out->commit();
  return reading.conclude(shortfall);
}

}  // namespace pt2calls
