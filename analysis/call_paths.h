#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "analysis/path_tree.h"
#include "model/span_analysis.h"

namespace pt2calls {

// Adds up the time in each distinct stack, over all threads. With no clock, the instructions.
class CallPaths final : public RecordSink, private SpanAnalysis {
 public:
  explicit CallPaths(const TraceContext& context) : context_(context) {}

  void consume(std::span<const Record> records) override;
  void finish() override { tree_.finish(); }
  SpanAnalysis* span_analysis() override { return this; }

  [[nodiscard]] const PathTree& tree() const { return tree_; }
  // Whether frames deeper than PathTree::kDeepestPath were counted as their caller's own cost.
  [[nodiscard]] bool was_too_deep() const { return was_too_deep_; }

 private:
  class Adder;
  struct OpenPath {
    PathId id;
    uint64_t start;
    bool is_call;
  };
  struct ThreadState {
    std::vector<OpenPath> open;
    uint64_t too_deep = 0;  // Open frames beyond the limit.
    size_t marked = 0;      // How many of the outermost frames a gap has already marked as guesses.
    bool has_had_gap = false;
  };
  // The frames below a span.
  struct SpanBase {
    PathId path = kEmptyPath;
    uint32_t depth = 0;
  };

  [[nodiscard]] bool needs_stacks() const override { return true; }
  std::unique_ptr<SpanSummarizer> make_summarizer(unsigned workers) override;
  void take_span(SpanId id, const Moment& end, std::string_view note) override;

  const TraceContext& context_;
  PathTree tree_;
  PerId<ThreadId, ThreadState> threads_;
  PerId<RangeId, std::vector<SpanBase>> span_bases_;
  std::atomic<bool> was_too_deep_ = false;
};

}  // namespace pt2calls
