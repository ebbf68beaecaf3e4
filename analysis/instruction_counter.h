#pragma once

#include <optional>
#include <span>
#include <utility>

#include "model/code_counts.h"
#include "model/record.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

// Counts from a record for each instruction. That is far slower than counting blocks in the
// workers, but it works behind any filter and with either engine, and it knows times.
class InstructionCounter final : public RecordSink {
 public:
  explicit InstructionCounter(Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  void consume(std::span<const Record> records) override;
  void finish() override;
  [[nodiscard]] bool needs_order_between_threads() const override { return false; }

  [[nodiscard]] CodeCounts take_counts() { return std::move(counts_); }

 private:
  struct SiteCounts {
    InstructionCounts counts;
    Instruction instruction;
  };

  // A thread's last instruction, kept until we know which instruction followed it.
  struct ThreadState {
    SiteId site = kNoSite;
    Moment began;
    bool is_timed = false;
    // The callee's entry: the target if the callee's instructions are filtered out.
    std::optional<CodePlace> entered;
  };

  void count(const Record& record, ThreadState& thread);
  void end_last(ThreadState& thread, const std::optional<CodePlace>& next);

  Symbolizer& symbolizer_;
  PerId<ThreadId, ThreadState> threads_;
  PerId<SiteId, SiteCounts> sites_;
  CodeCounts counts_;
};

}  // namespace pt2calls
