#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "analysis/outermost_calls.h"
#include "analysis/path_tree.h"
#include "analysis/reducer.h"

namespace pt2calls {

// Adds up the calls in each distinct stack. A call's tag is its PathId.
class CallPaths final : public Reducer {
 public:
  explicit CallPaths(PathShape shape)
      : CallPaths(std::make_shared<PathTree>(std::move(shape)), false) {}
  CallPaths(std::shared_ptr<PathTree> tree, bool is_share)
      : tree_(std::move(tree)),
        tells_sites_apart_(tree_->shape().tells_sites_apart),
        folds_recursion_(tree_->shape().folds_recursion),
        meters_(tree_->shape().meters),
        outermost_(is_share) {}

  void add(const Call& call, const Call* parent) override;
  std::unique_ptr<Reducer> make_share() override {
    return std::make_unique<CallPaths>(tree_, true);
  }
  void merge(Reducer& share) override;
  void finish() override;
  [[nodiscard]] bool needs_durations() const override { return false; }
  void open(Call& call, const Call* parent) override;
  void drop(const Call& borrowed) override;

  [[nodiscard]] const PathTree& tree() const { return *tree_; }

 private:
  // The calls of a step that was taken lately. All shares have one tree, and if they counted there
  // directly, they would contend for the cache line of each hot path.
  struct alignas(64) Recent {
    PathId parent = kEmptyPath;
    FunctionId function{~uint32_t{0}};
    SiteId site = kNoSite;
    bool is_reentry = false;  // These calls lay in another call of their path.
    PathTree::Step step;
    PathTree::Figures figures;
  };

  Recent& recent_step_of(const Call& call, const Call* parent, bool is_reentry);
  void replace(Recent& recent, const Recent& key, uint32_t depth);
  void hand_in(const Recent& recent);
  void hand_in_all();

  std::shared_ptr<PathTree> tree_;
  bool tells_sites_apart_;
  bool folds_recursion_;
  const Meters* meters_;
  OutermostCalls<PathId> outermost_;
  MeterSums metered_;
  std::vector<Recent> recent_ = std::vector<Recent>(size_t{1} << 14);
};

inline CallPaths::Recent& CallPaths::recent_step_of(const Call& call, const Call* parent,
                                                    bool is_reentry) {
  const PathId from = parent == nullptr ? kEmptyPath : PathId{parent->tag};
  const SiteId site = tells_sites_apart_ ? call.enter.call_site : kNoSite;
  const uint64_t key =
      uint64_t{index_of(from)} << 32 | (index_of(call.function()) ^ index_of(site));
  Recent& recent =
      recent_[((key * 0x9e3779b97f4a7c15 >> 48) ^ (is_reentry ? 1 : 0)) & (recent_.size() - 1)];
  if (recent.parent != from || recent.function != call.function() || recent.site != site ||
      recent.is_reentry != is_reentry) [[unlikely]]
    replace(recent, {from, call.function(), site, is_reentry}, call.depth);
  return recent;
}

inline void CallPaths::open(Call& call, const Call* parent) {
  call.tag = index_of(recent_step_of(call, parent, false).step.path);
  if (folds_recursion_) outermost_.open(call, PathId{call.tag});
}

inline void CallPaths::add(const Call& call, const Call* parent) {
  const bool is_reentry = folds_recursion_ && !outermost_.close(call, PathId{call.tag});
  Recent& recent = recent_step_of(call, parent, is_reentry);
  if (call.cost.off_cpu_ns > 0) [[unlikely]]
    tree_->add_absence(recent.parent, PathId{call.tag}, call.cost.off_cpu_ns,
                       folds_recursion_ && !is_reentry);
  if (meters_ != nullptr) [[unlikely]]
    metered_.add(*meters_, call, parent, folds_recursion_ && !is_reentry);
  PathTree::Figures& figures = recent.figures;
  figures.ns += call.cost.ns;
  figures.insns += call.cost.insns;
  figures.calls += call.counts() ? 1 : 0;
  figures.first_order = std::min(figures.first_order, call.order);
  if (call.is_guess) tree_->mark_as_guess(PathId{call.tag});
}

}  // namespace pt2calls
