#pragma once

#include <optional>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Drops XRay's trampolines with all that they call, but not a signal handler that interrupts them,
// so that a patched program has the calls of an unpatched one.
class TrampolineFilter final : public RecordSink {
 public:
  TrampolineFilter(const CodeTables& code, RecordSink& next) : code_(code), next_(next) {}

  void consume(std::span<const Record> records) override;
  void finish() override { next_.finish(); }

 private:
  const CodeTables& code_;
  RecordSink& next_;
  PerId<ThreadId, std::vector<bool>> is_dropped_;  // For each open frame.
  std::optional<Record> tail_exit_;                // Held until its target is known.
  std::vector<Record> kept_;
};

}  // namespace pt2calls
