#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <span>
#include <vector>

#include "model/code.h"
#include "model/transfer.h"

namespace pt2calls {

// The recent return addresses of each function. A return is compressed only if its call lies in the
// same segment, so that is where to look for a caller that the walk has lost track of.
class RecentCallers {
 public:
  void start_at(size_t transfer) {
    read_ = transfer;
    sites_.clear();
    open_.clear();
  }

  // Returns the function's return sites, the latest first. `transfers` is all that the walk has
  // written so far.
  std::span<const SiteId> of(FunctionId function, std::span<const Transfer> transfers,
                             const CodeTables& code) {
    for (const Transfer& transfer : transfers.subspan(std::min(read_, transfers.size())))
      take(transfer, code);
    read_ = transfers.size();
    return sites_[function];
  }

 private:
  static constexpr size_t kMostSites = 8;

  void take(const Transfer& transfer, const CodeTables& code) {
    if (transfer.kind == TransferKind::kCall) open_.push_back(transfer.return_site);
    if (transfer.kind == TransferKind::kReturn) {
      add(code.sites[transfer.from].function, transfer.to);
      if (!open_.empty()) open_.pop_back();
    } else if (transfer.kind == TransferKind::kGap) {
      if (!open_.empty()) open_.pop_back();
    } else if (transfer.moves_between_functions() && !open_.empty()) {
      add(transfer.function, open_.back());
    }
  }

  void add(FunctionId function, SiteId site) {
    auto& sites = sites_[function];
    auto place = std::ranges::find(sites, site);
    if (place == sites.end()) {
      if (sites.size() < kMostSites) sites.emplace_back();
      place = std::prev(sites.end());
      *place = site;
    }
    std::rotate(sites.begin(), place, std::next(place));
  }

  size_t read_ = 0;
  absl::flat_hash_map<FunctionId, absl::InlinedVector<SiteId, kMostSites>> sites_;
  std::vector<SiteId> open_;  // The return sites of calls that seem to be open.
};

}  // namespace pt2calls
