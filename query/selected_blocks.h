#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "decoder/block_counts.h"
#include "query/span_expander.h"

namespace pt2calls {

// Counts the blocks of code that ran in the selection's threads and below its roots.
//
// A place in a range is the number of the range's instructions that ran before it. The join says at
// which places the selection begins and ends in the residue. A worker then adds the roots that lie
// within spans, and counts the blocks of the range's trail that lie between those places.
class SelectedBlocks final : public RecordSink {
 public:
  SelectedBlocks(const Query& query, BlockCounts& counts) : query_(query), counts_(counts) {}

  // The walker must keep trails, and `filters` must lead to this sink. The caller must finish
  // `filters`.
  JoinResult walk(const Walker& walker, RecordSink& filters);
  [[nodiscard]] bool has_roots_in_spans() const { return has_roots_in_spans_; }
  [[nodiscard]] bool has_gap() const { return has_gap_; }

  void consume(std::span<const Record> records) override;
  void finish() override {}

 private:
  struct Stretch {
    uint64_t begin = 0;
    uint64_t end = 0;
  };
  struct SearchedSpan {
    HandedSpan span;
    uint64_t place = 0;
  };
  // What is selected of one range.
  struct Choice {
    std::vector<Stretch> stretches;
    std::vector<SearchedSpan> spans;  // Those in which a root may be called.
    uint64_t place = 0;               // How far the join has come in this range.
    bool is_selected = false;         // Whether the code at `place` is selected.
  };
  class RootFinder;
  struct Tools {
    std::unique_ptr<SpanExpander> expander;
    std::unique_ptr<SpanSummarizer> tally;
  };

  Choice& move_to(RangeId range, const Moment& moment, const Walker& walker);
  void post(RangeId range, const Walker& walker);
  void count(const Choice& choice, const DecodedRange& range, const BlockGraph& graph);
  Tools take_tools();

  const Query& query_;
  BlockCounts& counts_;
  std::map<RangeId, Choice> choices_;  // Of the ranges that the join is in.
  PerId<ThreadId, uint64_t> insns_of_threads_;
  bool has_gap_ = false;
  std::atomic<bool> has_roots_in_spans_ = false;
  std::mutex mutex_;
  std::vector<Tools> idle_tools_;
};

}  // namespace pt2calls
