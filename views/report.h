#pragma once

#include "base/output_file.h"
#include "views/profile.h"

namespace pt2calls {

// A table with a row for each function.
void write_report_text(const TraceContext& context, const Profile& profile, OutputFile& out);
void write_report_csv(const TraceContext& context, const Profile& profile, OutputFile& out);
void write_report_json(const TraceContext& context, const Profile& profile, OutputFile& out);

// Quoted if need be, and never something that a spreadsheet would take for a formula.
std::string csv_field(std::string_view text);

}  // namespace pt2calls
