#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "index/range_store.h"

namespace pt2calls {

// Decodes single ranges of an index again, and keeps those that were used last. Any number of
// threads may use it, also while the trace is being read.
class DecodedRanges {
 public:
  DecodedRanges(const Recording& recording, Symbolizer& symbolizer, DecodeOptions options)
      : decoding_(recording, symbolizer, std::move(options)), store_(decoding_, options_) {}

  // Throws Error if the recording or one of its files has been overwritten.
  std::shared_ptr<const TransferList> transfers_of(RangeId range);

 private:
  DecodeContext decoding_;
  WalkOptions options_;
  RangeStore store_;

  std::mutex mutex_;  // Guards all below.
  std::vector<std::unique_ptr<RangeStore::Tools>> idle_tools_;
  std::list<std::pair<RangeId, std::shared_ptr<const TransferList>>> kept_;  // The last used first.
  size_t kept_bytes_ = 0;
};

}  // namespace pt2calls
