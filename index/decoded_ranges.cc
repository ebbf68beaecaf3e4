#include "index/decoded_ranges.h"

#include <algorithm>
#include <utility>

namespace pt2calls {

std::shared_ptr<const TransferList> DecodedRanges::transfers_of(RangeId range) {
  constexpr size_t kMostKeptBytes = size_t{48} << 20;
  std::unique_lock lock(mutex_);
  if (const auto known = std::ranges::find(kept_, range, [](const auto& one) { return one.first; });
      known != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, known);
    return known->second;
  }
  if (idle_tools_.empty())
    idle_tools_.push_back(std::make_unique<RangeStore::Tools>(
        RangeFolder(decoding_.recording, decoding_.symbolizer, {})));
  std::unique_ptr<RangeStore::Tools> tools = std::move(idle_tools_.back());
  idle_tools_.pop_back();
  lock.unlock();

  store_.decode(range, *tools);
  decoding_.symbolizer.refuse_overwritten_files();
  auto transfers = std::make_shared<const TransferList>(std::move(tools->transfers));

  lock.lock();
  idle_tools_.push_back(std::move(tools));
  kept_.emplace_front(range, transfers);
  for (kept_bytes_ += transfers->bytes(); kept_bytes_ > kMostKeptBytes && kept_.size() > 1;
       kept_.pop_back())
    kept_bytes_ -= kept_.back().second->bytes();
  return transfers;
}

}  // namespace pt2calls
