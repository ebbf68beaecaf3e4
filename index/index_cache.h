#pragma once

#include <optional>
#include <string>

#include "base/cache_folder.h"
#include "index/trace_index.h"

namespace pt2calls {

// Keeps the index of one recording, as decoded in one way, from one run to the next.
class IndexCache {
 public:
  // Nothing if the options name no folder, or if the recording cannot be known again or is so small
  // that it would gain nothing.
  static std::optional<IndexCache> of(const Recording& recording, const SearchPlan& plan,
                                      const TraceOptions& options, IndexExtras extras);

  // If there is an index that still fits, this also restores the symbolizer's tables.
  std::optional<TraceIndex> load(Symbolizer& symbolizer) const;
  void save(const TraceIndex& index, Symbolizer& symbolizer) const;

 private:
  IndexCache(CacheFolder folder, std::string subject, std::string key)
      : folder_(std::move(folder)), subject_(std::move(subject)), key_(std::move(key)) {}

  CacheFolder folder_;
  std::string subject_;  // The recording's inode and the options.
  std::string key_;      // All else that the index depends on, but for the files of modules.
};

}  // namespace pt2calls
