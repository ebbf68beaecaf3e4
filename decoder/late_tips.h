#pragma once

#include "decoder/engine.h"

namespace pt2calls {

// Some processors, such as Broadwell, send a branch's TIP after the TNT bits of later branches.
// This puts such a TIP back in its place, and judges whether a walk that has lost its way can go on
// at a TIP: if that came late, some of the bits for the code at its address have gone by already.
class LateTips {
 public:
  explicit LateTips(Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  void begin_segment(SegmentWork& work);

  // For an indirect branch that meets a TNT bit at `place`. False if no TIP is near enough.
  bool move_back_to(uint32_t place, const Run& run);
  // Whether the TIP for the branch at `place` could have been lost with the end of the run.
  [[nodiscard]] bool may_be_lost(uint32_t place, const Run& run) const;

  // For each TIP that the walk meets in its place.
  void note_tip(uint32_t place, const Run& run) {
    if (prompt_tips_ < kConvincingTips) [[unlikely]]
      count_if_prompt(place, run);
  }

  [[nodiscard]] bool has_seen_any() const { return saw_late_tip_; }
  // `site` is where the TIP at `place` leads.
  bool is_safe_to_resume(uint32_t place, const Tip& tip, SiteId site, const Run& run);

 private:
  // After this many TIPs that could have been sent late and were not, none is taken to be.
  static constexpr uint32_t kConvincingTips = 4;

  void count_if_prompt(uint32_t place, const Run& run) {
    if (place == run.first_branch || place + 1 == run.end_branch) return;
    const std::vector<TracedBranch>& branches = work_->scanned.branches;
    if (branches[place - 1] != TracedBranch::kTip && branches[place + 1] != TracedBranch::kTip)
      ++prompt_tips_;
  }
  [[nodiscard]] bool is_plainly_prompt(uint32_t place, const Tip& tip, const Run& run) const;

  Symbolizer& symbolizer_;
  SegmentWork* work_ = nullptr;
  bool saw_late_tip_ = false;
  uint32_t prompt_tips_ = 0;
};

}  // namespace pt2calls
