#pragma once

#include <optional>
#include <vector>

#include "filters/filter.h"

namespace pt2calls {

// Drops XRay's trampolines with all that they call, but not a signal handler that interrupts them,
// so that a patched program has the calls of an unpatched one.
class TrampolineFilter final : public Filter {
 public:
  TrampolineFilter(const CodeTables& code, RecordSink& next) : Filter(next), code_(code) {}

 private:
  void take(const Record& record) override;

  const CodeTables& code_;

  PerId<ThreadId, std::vector<bool>> is_dropped_;  // For each open frame.
  std::optional<Record> tail_exit_;                // Held until its target is known.
};

}  // namespace pt2calls
