#pragma once

#include <functional>
#include <memory>
#include <span>

#include "calltree/folded_range.h"

namespace pt2calls {

// The ranges of one stream, which are numbered in a row.
struct StreamRanges {
  int32_t cpu = kNoCpu;
  RangeId first{};
  RangeId end{};
};

// Where the join gets its folded ranges.
class RangeSource {
 public:
  using Range = std::shared_ptr<const FoldedRange>;

  virtual ~RangeSource() = default;

  [[nodiscard]] virtual std::span<const StreamRanges> streams() const = 0;
  // The stream's next range, of which there must be one.
  virtual Range next_range(size_t stream) = 0;
  // Returns the range again with its transfers from `first` on. This is for a replayed range that
  // had too many transfers to keep them all.
  virtual Range with_transfers_from(RangeId range, uint32_t first) = 0;
  // Lets `read` consume the remaining ranges, as residues only, and then rewinds to the present
  // place.
  virtual void look_ahead(const std::function<void()>& read) = 0;
};

}  // namespace pt2calls
