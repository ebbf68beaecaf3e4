#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "browser/slice.h"
#include "browser/spooled_list.h"

namespace pt2calls::browser {

// The part of the axis that a picture shows, and how many ticks share one of its pixels.
struct Window {
  Tick from = 0;
  Tick to = 0;
  uint64_t step = 1;
};

// Stretches that do not overlap, kept at several scales, so that the cost of a picture depends on
// its width and not on how much lies in it.
class Stretches {
 public:
  // No scale is made for merge widths under `finest`.
  Stretches(Spool& spool, uint64_t finest) : spool_(&spool), finest_(finest) {
    scales_.push_back({0, SpooledList<Stretch>(spool)});
  }

  // In time order.
  void add(const Stretch& stretch) { scales_.front().stretches.add(stretch); }
  // Makes the coarser scales.
  void finish();

  // Neighbours that fit into one step together become one.
  [[nodiscard]] std::vector<Stretch> in(const Window& window) const;
  // Visits the stretches in the window, from a scale whose merge width is at most one step.
  void visit(const Window& window, const std::function<void(const Stretch&)>& take) const;

 private:
  struct Scale {
    uint64_t width = 0;  // No merged stretch is longer.
    SpooledList<Stretch> stretches;
  };

  Spool* spool_;
  uint64_t finest_;
  std::vector<Scale> scales_;
};

}  // namespace pt2calls::browser
