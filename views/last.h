#pragma once

#include <vector>

#include "base/output_file.h"
#include "views/shown_names.h"
#include "views/thread_fates.h"

namespace pt2calls {

struct LastReport {
  const TraceContext& context;
  const std::vector<ThreadFate>& threads;
  NameLength names = NameLength::kShort;
  bool has_inlined_frames = false;
};

// Each thread's final stack, its last calls, and where it stopped.
void write_last_text(const LastReport& report, OutputFile& out);
void write_last_json(const LastReport& report, OutputFile& out);

}  // namespace pt2calls
