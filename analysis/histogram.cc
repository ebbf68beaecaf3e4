#include "analysis/histogram.h"

namespace pt2calls {

void Histogram::cover(size_t first, size_t last) {
  if (counts_.empty()) first_bucket_ = first;
  if (first < first_bucket_) {
    counts_.insert(counts_.begin(), first_bucket_ - first, 0);
    first_bucket_ = first;
  }
  if (const size_t size = last + 1 - first_bucket_; size > counts_.size()) {
    counts_.reserve(size + (counts_.empty() ? 0 : kBucketsPerDoubling / 2));
    counts_.resize(size);
  }
}

void Histogram::add_buckets(std::span<const uint16_t> counts, uint64_t min, uint64_t max) {
  const size_t first = bucket_of(min);
  const size_t last = bucket_of(max);
  cover(first, last);
  uint64_t added = 0;
  for (size_t bucket = first; bucket <= last; ++bucket) {
    counts_[bucket - first_bucket_] += counts[bucket];
    added += counts[bucket];
  }
  count_ += added;
  widen_to(min, max);
}

void Histogram::add(const Histogram& other) {
  if (other.counts_.empty()) return;
  cover(other.first_bucket_, other.first_bucket_ + other.counts_.size() - 1);
  for (size_t i = 0; i < other.counts_.size(); ++i)
    counts_[other.first_bucket_ - first_bucket_ + i] += other.counts_[i];
  count_ += other.count_;
  widen_to(other.min_, other.max_);
}

std::optional<uint64_t> Histogram::percentile(uint64_t percent) const {
  if (count_ == 0) return std::nullopt;
  const uint64_t rank = ((count_ * percent) + 99) / 100;
  if (rank <= 1) return min_;
  if (rank >= count_) return max_;
  size_t index = 0;
  for (uint64_t seen = counts_[0]; seen < rank;) seen += counts_[++index];
  const size_t bucket = first_bucket_ + index;
  const size_t shift = std::max<size_t>(bucket >> kBucketBits, 1) - 1;
  const uint64_t lowest = (bucket - (shift << kBucketBits)) << shift;
  return std::clamp(lowest + ((uint64_t{1} << shift) / 2), min_, max_);
}

}  // namespace pt2calls
