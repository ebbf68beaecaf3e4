#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <memory>
#include <mutex>

#include "analysis/histogram.h"
#include "model/span_analysis.h"

namespace pt2calls {

// A span's note for a profile is one of these, and then an OutermostCost for each function in it.
struct SpanCost {
  uint32_t ns = 0;  // Of the calls that the frame below the span made itself, as is the next.
  uint32_t insns = 0;
  uint32_t calls = 0;
  uint32_t tail_calls = 0;
};

// Of a function's outermost calls in a span. They count towards its total only if it has no frame
// below the span, which only the join knows.
struct OutermostCost {
  FunctionId function{};
  uint32_t ns = 0;
  uint32_t insns = 0;
};

// The figures of the calls in spans that do not depend on the frames below.
class SpanTotals {
 public:
  struct Row {
    uint64_t calls = 0;
    uint64_t self_ns = 0;
    uint64_t self_insns = 0;
    Histogram durations;
  };

  std::unique_ptr<SpanSummarizer> make_summarizer(unsigned workers);

  // Workers may call this at the same time.
  template <typename Change>
  void change(FunctionId function, const Change& apply) {
    Shard& shard = shards_[index_of(function) / kNeighbours % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    apply(shard.rows[function]);
  }

  // Once the workers have finished.
  template <typename Visit>
  void take_each(const Visit& visit) {
    for (Shard& shard : shards_) {
      for (auto& [function, row] : shard.rows) visit(function, std::move(row));
      shard.rows.clear();
    }
  }

 private:
  static constexpr uint32_t kNeighbours = 16;
  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<FunctionId, Row> rows;
  };

  std::array<Shard, 64> shards_;
};

}  // namespace pt2calls
