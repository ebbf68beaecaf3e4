#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>
#include <vector>

#include "analysis/path_tree.h"
#include "model/record.h"
#include "model/table.h"

namespace pt2calls {

// The own cost of each distinct stack, where calls from different sites are different stacks.
class SitePaths final : public RecordSink {
 public:
  struct Path {
    PathId parent = kEmptyPath;
    SiteId site = kNoSite;  // In the parent.
    FunctionId function{};
    bool has_guess = false;
    uint64_t calls = 0;
    uint64_t insns = 0;
    uint64_t ns = 0;
  };

  void consume(std::span<const Record> records) override;
  void finish() override {}

  // Indexed by PathId. The first is the empty path, and the rest are in order of appearance.
  [[nodiscard]] const std::vector<Path>& paths() const { return paths_; }
  // Whether frames deeper than PathTree::kDeepestPath were counted as their caller's own cost.
  [[nodiscard]] bool was_too_deep() const { return was_too_deep_; }

 private:
  struct ThreadState {
    std::vector<PathId> open{kEmptyPath};
    uint64_t too_deep = 0;
    bool has_had_gap = false;
    Moment last;
  };

  void on_enter(const Record& enter, ThreadState& thread);

  std::vector<Path> paths_ = std::vector<Path>(1);
  absl::flat_hash_map<std::tuple<PathId, SiteId, FunctionId>, PathId> ids_;
  PerId<ThreadId, ThreadState> threads_;
  bool was_too_deep_ = false;
};

}  // namespace pt2calls
