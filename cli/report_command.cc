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
  const std::unique_ptr<Source> source = open_source(arguments);
  const auto out = source->open_output(arguments.output);
  Profile profile(source->context());
  source->read(profile);
  format.write(source->context(), profile, *out);
  out->commit();
  return source->conclude();
}

}  // namespace pt2calls
