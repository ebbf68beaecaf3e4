#pragma once

#include "base/output_file.h"
#include "xray/diff.h"

namespace pt2calls {

// The first divergences, with both stacks and some context, and a summary.
void write_diff_text(const TraceContext& context, const xray::Diff& diff, OutputFile& out);
void write_diff_json(const TraceContext& context, const xray::Diff& diff, OutputFile& out);

}  // namespace pt2calls
