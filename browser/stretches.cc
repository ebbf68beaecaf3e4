#include "browser/stretches.h"

#include <limits>
#include <utility>

namespace pt2calls::browser {
namespace {

// Returns false, and changes nothing, if the two together would be longer than `width`.
bool absorb(Stretch& merged, const Stretch& next, uint64_t width) {
  if (next.end - merged.start > width) return false;
  merged.end = next.end;
  merged.value = std::max(merged.value, next.value);
  merged.count += std::min(next.count, std::numeric_limits<uint32_t>::max() - merged.count);
  return true;
}

}  // namespace

void Stretches::finish() {
  constexpr size_t kFewEnough = 4096;
  constexpr uint64_t kScaleFactor = 8;
  for (uint64_t width = finest_ * kScaleFactor; scales_.back().stretches.size() > kFewEnough;
       width *= kScaleFactor) {
    Scale coarser{width, SpooledList<Stretch>(*spool_)};
    std::optional<Stretch> merged;
    scales_.back().stretches.visit_from(0, [&](const Stretch& next) {
      if (merged && absorb(*merged, next, width)) return true;
      if (merged) coarser.stretches.add(*merged);
      merged = next;
      return true;
    });
    if (merged) coarser.stretches.add(*merged);
    scales_.push_back(std::move(coarser));
  }
}

void Stretches::visit(const Window& window, const std::function<void(const Stretch&)>& take) const {
  const auto too_coarse = std::ranges::upper_bound(scales_, window.step, {}, &Scale::width);
  std::prev(too_coarse)->stretches.visit_from(window.from, [&](const Stretch& stretch) {
    if (stretch.start > window.to) return false;
    take(stretch);
    return true;
  });
}

std::vector<Stretch> Stretches::in(const Window& window) const {
  std::vector<Stretch> merged;
  visit(window, [&](const Stretch& next) {
    if (merged.empty() || !absorb(merged.back(), next, window.step - 1)) merged.push_back(next);
  });
  return merged;
}

}  // namespace pt2calls::browser
