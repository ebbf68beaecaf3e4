#pragma once

#include <memory>

#include "base/output_file.h"
#include "views/calls_views.h"
#include "views/recording_facts.h"

namespace pt2calls {

// A line for each instruction that ran: its address and its disassembly. Other lines start with [.
std::unique_ptr<RecordSink> make_instructions_view(const RecordingFacts& facts,
                                                   const ViewOptions& options, OutputFile& out);

}  // namespace pt2calls
