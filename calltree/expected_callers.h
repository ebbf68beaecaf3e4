#pragma once

#include <memory>
#include <optional>
#include <span>

#include "calltree/later_facts.h"

namespace pt2calls {

// Collects both sides of each gap, and then works out which frames end and begin in it.
class GapBridger {
 public:
  // What is known of a thread when it enters a gap.
  struct NearSide {
    std::optional<StartId> start;  // At which the frames began to be seen.
    size_t callers = 0;            // How many of its callers the thread has come back to.
    size_t first_frame = 0;
    size_t end_frame = 0;
    ThreadProgress at;
  };

  explicit GapBridger(const std::shared_ptr<PageCache>& pages) : gaps_(pages), frames_(pages) {}

  NearSide note_frames(std::optional<StartId> start, size_t callers, std::span<const Frame> frames,
                       ThreadProgress at);
  void note_gap(const NearSide& before, StartId after) { gaps_.push_back({before, after}); }

  // Fills in the bridges and the expected callers of all starts.
  void bridge_all(LaterFacts& facts, const CodeTables& code, CodeFacts& code_facts) const;

 private:
  struct Gap {
    NearSide before;
    StartId after{};
  };

  PagedVector<Gap> gaps_;
  PagedVector<Frame> frames_;
};

}  // namespace pt2calls
