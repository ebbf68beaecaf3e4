#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>

#include "analysis/call.h"
#include "analysis/histogram.h"
#include "analysis/span_outline.h"
#include "base/packed_values.h"
#include "model/span_analysis.h"

namespace pt2calls {

// The time and the instructions of something within a span. Both fit in 32 bits there, so one
// addition or subtraction serves for the two.
class SpanCost {
 public:
  SpanCost() = default;
  static SpanCost between(const Transfer& first, const Transfer& last) {
    return SpanCost((last.time - first.time) << 32 | (last.insns - first.insns));
  }

  [[nodiscard]] uint64_t ns() const { return both_ >> 32; }
  [[nodiscard]] uint64_t insns() const { return static_cast<uint32_t>(both_); }
  [[nodiscard]] Cost widened() const { return {ns(), insns()}; }
  [[nodiscard]] SpanCost only_if(bool counts) const { return SpanCost(both_ & -uint64_t{counts}); }
  // By time, and then by instructions.
  void raise_to(SpanCost other) { both_ = std::max(both_, other.both_); }
  void operator+=(SpanCost more) { both_ += more.both_; }
  void operator-=(SpanCost less) { both_ -= less.both_; }

 private:
  explicit SpanCost(uint64_t both) : both_(both) {}

  uint64_t both_ = 0;
};

struct SpanHeading {
  SpanCost cost;  // Of the calls that the frame below the span made itself.
  uint32_t calls = 0;
  uint32_t tail_calls = 0;
  uint32_t functions = 0;
  uint32_t lists_of_costs = 1;  // Two if nesting the tail calls changes the costs.
};

// A span's note starts with its heading. The ids of the span's functions follow, and then the cost
// of each function's outermost calls. Workers have already added that cost to the function's total;
// the join subtracts it again if the function was open before the span began.
class SpanNote {
 public:
  explicit SpanNote(std::string_view note) : rest_(note), heading_(unpack<SpanHeading>(rest_)) {}

  [[nodiscard]] const SpanHeading& heading() const { return heading_; }
  [[nodiscard]] FunctionId function(size_t index) const {
    return item_at<FunctionId>(index * sizeof(FunctionId));
  }
  [[nodiscard]] SpanCost cost(size_t index) const {
    return item_at<SpanCost>((heading_.functions * sizeof(FunctionId)) +
                             (index * sizeof(SpanCost)));
  }
  [[nodiscard]] SpanCost nested_cost(size_t index) const {
    return cost((size_t{heading_.functions} * (heading_.lists_of_costs - 1)) + index);
  }

 private:
  template <typename Item>
  [[nodiscard]] Item item_at(size_t offset) const {
    std::string_view item = rest_.substr(offset);
    return unpack<Item>(item);
  }

  std::string_view rest_;
  SpanHeading heading_;
};

// The figures of the calls in spans, added up by all workers.
class SpanTotals {
 public:
  struct Row {
    uint64_t total_ns = 0;
    uint64_t total_insns = 0;
    uint64_t nested_ns = 0;
    uint64_t nested_insns = 0;
    uint64_t self_ns = 0;
    uint64_t self_insns = 0;
    uint64_t tail_exits = 0;
    Histogram durations;  // Of all its calls.
  };

  std::unique_ptr<SpanSummarizer> make_summarizer(unsigned workers, const TraceContext& context,
                                                  Outlines outlines);

  // Workers may call this at the same time.
  template <typename Change>
  void change(FunctionId function, const Change& apply) {
    Shard& shard = shards_[index_of(function) / kNeighbours % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    apply(shard.rows[function]);
  }

  // Call this only after the workers have finished.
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
