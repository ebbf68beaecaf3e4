#include "analysis/call_paths.h"

#include <algorithm>
#include <utility>

namespace pt2calls {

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

[[gnu::noinline]] void CallPaths::replace(Recent& recent, const Recent& key, uint32_t depth) {
  // The evicted paths have left the cache. They come back while the new one is looked up.
  __builtin_prefetch(&(*tree_)[recent.step.path], 1);
  __builtin_prefetch(&(*tree_)[recent.parent], 1);
  const PathTree::Step step = tree_->step_from(key.parent, key.function, key.site, depth);
  hand_in(std::exchange(recent, key));
  recent.step = step;
}

void CallPaths::open(Call& call, const Call* parent) {
  call.tag = index_of(recent_step_of(call, parent, false).step.path);
  if (folds_recursion_) outermost_.open(call, PathId{call.tag});
}

void CallPaths::drop(const Call& borrowed) {
  if (folds_recursion_) outermost_.close(borrowed, PathId{borrowed.tag});
}

void CallPaths::add(const Call& call, const Call* parent) {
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

void CallPaths::hand_in(const Recent& recent) {
  if (recent.figures.first_order == UINT64_MAX) return;
  tree_->add(recent.parent, recent.step, recent.figures);
  if (folds_recursion_ && !recent.is_reentry)
    tree_->add_outermost(recent.step.path, recent.figures);
}

void CallPaths::hand_in_all() {
  for (const Recent& recent : std::exchange(recent_, {})) hand_in(recent);
}

void CallPaths::merge(Reducer& share) {
  auto& other = dynamic_cast<CallPaths&>(share);
  other.hand_in_all();
  metered_.merge(other.metered_);
}

void CallPaths::finish() {
  hand_in_all();
  tree_->finish(std::move(metered_));
}

}  // namespace pt2calls
