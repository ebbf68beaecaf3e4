#pragma once

#include <memory>

#include "base/output_file.h"
#include "model/record.h"

namespace pt2calls {

// One JSON object on a line for each record.
std::unique_ptr<RecordSink> make_jsonl_view(const TraceContext& context, OutputFile& out);

}  // namespace pt2calls
