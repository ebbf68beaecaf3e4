#pragma once

#include "analysis/balance.h"
#include "base/output_file.h"
#include "model/losses.h"
#include "views/recording_facts.h"

namespace pt2calls {

// What was recorded, which files it needs and where each was found, and what is lost.
void write_info_text(const RecordingFacts& facts, const Shortfall& shortfall,
                     const Balance& balance, uint64_t duration_ns, OutputFile& out);
void write_info_json(const RecordingFacts& facts, const Shortfall& shortfall,
                     const Balance& balance, uint64_t duration_ns, OutputFile& out);

}  // namespace pt2calls
