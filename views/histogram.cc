#include "views/histogram.h"

namespace pt2calls {

void Histogram::add_page(size_t page) {
  pages_.resize(std::max(pages_.size(), page + 1));
  pages_[page] = std::make_unique<std::array<uint64_t, kBuckets>>();
}

std::optional<uint64_t> Histogram::percentile(uint64_t percent) const {
  if (count_ == 0) return std::nullopt;
  const uint64_t rank = ((count_ * percent) + 99) / 100;
  if (rank <= 1) return min_;
  uint64_t seen = 0;
  for (size_t page = 0; page < pages_.size() && rank < count_; ++page) {
    for (size_t bucket = 0; pages_[page] && bucket < kBuckets; ++bucket) {
      seen += (*pages_[page])[bucket];
      if (seen < rank) continue;
      const uint64_t width = uint64_t{1} << shift_of(page);
      return std::clamp(((bucket + (page == 0 ? 0 : kBuckets)) * width) + (width / 2), min_, max_);
    }
  }
  return max_;
}

}  // namespace pt2calls
