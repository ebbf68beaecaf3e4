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
  // For a replayed range that had too many transfers to keep: the same, with those from `first` on.
  virtual Range with_transfers_from(RangeId range, uint32_t first) = 0;
  // Lets `read` take the ranges that are still to come, as residues, and then takes them back.
  virtual void look_ahead(const std::function<void()>& read) = 0;
};

}  // namespace pt2calls
