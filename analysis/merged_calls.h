#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "analysis/path_tree.h"
#include "model/record.h"
#include "model/span_analysis.h"

namespace pt2calls {

// Calls merged by path, over all threads. A call of a function that is on its path already counts
// in that earlier node, so recursion adds no depth.
class MergedCalls final : public RecordSink, private SpanAnalysis {
 public:
  struct Node {
    // Self cost. A span subtracts its cost from the calling frame, so these may wrap temporarily.
    uint64_t ns = 0;
    uint64_t insns = 0;
    uint64_t calls = 0;
    FunctionId function{};
    PathId parent = kEmptyPath;  // Always a lower number.
    bool is_leaf = false;
    bool has_guess = false;
    bool recurses = false;      // It made a recursive call, which is counted in an ancestor.
    bool is_reentered = false;  // Recursive calls from its descendants are counted here.
  };

  // A function for which `is_leaf` is true includes its callees in its self cost. Worker threads
  // also call `is_leaf`.
  MergedCalls(const TraceContext& context, bool nests_tail_calls,
              std::function<bool(FunctionId)> is_leaf);

  void consume(std::span<const Record> records) override;
  void finish() override {}
  SpanAnalysis* span_analysis() override { return this; }

  // The first is the empty path.
  [[nodiscard]] const Table<PathId, Node>& nodes() const { return nodes_; }

 private:
  class Adder;

  struct ThreadState {
    std::vector<PathId> open;
    Moment last;
    size_t marked = 0;  // How many of the outermost frames a gap has already marked as guesses.
    bool has_had_gap = false;

    [[nodiscard]] PathId top() const { return open.empty() ? kEmptyPath : open.back(); }
  };

  struct alignas(64) Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::pair<PathId, FunctionId>, PathId> callees;
  };

  [[nodiscard]] bool needs_stacks() const override { return true; }
  [[nodiscard]] bool nests_tail_calls() const override { return nests_tail_calls_; }
  std::unique_ptr<SpanSummarizer> make_summarizer(unsigned workers) override;
  void take_span(SpanId id, const Moment& end, std::string_view note) override;

  PathId node_for_call(PathId caller, FunctionId function);
  void add_to(PathId id, uint64_t ns, uint64_t insns, uint64_t calls);

  const TraceContext& context_;
  bool nests_tail_calls_;
  std::function<bool(FunctionId)> is_leaf_;
  Table<PathId, Node> nodes_;
  std::array<Shard, 251> shards_;  // By caller.
  PerId<ThreadId, ThreadState> threads_;
  PerId<RangeId, std::vector<PathId>> span_callers_;
};

}  // namespace pt2calls
