#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "decoder/block_graph.h"
#include "model/code_counts.h"
#include "model/span_analysis.h"

namespace pt2calls {

// Adds up the workers' trails, and turns blocks into instructions only once, at the end.
class BlockCounts {
 public:
  std::unique_ptr<SpanSummarizer> make_summarizer();
  // Call this only after all summarizers have finished.
  [[nodiscard]] CodeCounts by_instruction(BlockGraph& graph, const CodeTables& code,
                                          const std::function<bool(FunctionId)>& is_wanted) const;

 private:
  class Counter;

  struct Tally {
    std::vector<uint64_t> of_words;
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t> of_notes;  // By word and note.
  };

  std::mutex mutex_;
  Tally total_;
};

}  // namespace pt2calls
