#include "analysis/call_paths.h"

#include <utility>

namespace pt2calls {

[[gnu::noinline]] void CallPaths::replace(Recent& recent, const Recent& key, uint32_t depth) {
  // The evicted paths have left the cache. They come back while the new one is looked up.
  __builtin_prefetch(&(*tree_)[recent.step.path], 1);
  if (folds_recursion_) __builtin_prefetch(&(*tree_)[recent.parent], 1);
  const PathTree::Step step = tree_->step_from(key.parent, key.function, key.site, depth);
  hand_in(std::exchange(recent, key));
  recent.step = step;
}

void CallPaths::drop(const Call& borrowed) {
  if (folds_recursion_) outermost_.close(borrowed, PathId{borrowed.tag});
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
