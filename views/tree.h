#pragma once

#include <memory>

#include "base/output_file.h"
#include "model/record.h"

namespace pt2calls {

// Each thread's calls, indented, with module and duration. A PLT hop is one line.
std::unique_ptr<RecordSink> make_tree_view(const TraceContext& context, OutputFile& out);

}  // namespace pt2calls
