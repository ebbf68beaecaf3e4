#include "analysis/path_tree.h"

#include <absl/hash/hash.h>
#include <malloc.h>

#include <bit>
#include <mutex>
#include <utility>

namespace pt2calls {

PathTree::PathTree(PathShape shape) : shape_(std::move(shape)) {
  paths_.add({});
  outermost_.add({});
  links_->add({});
}

PathId PathTree::ancestor_with(FunctionId function, PathId from) const {
  while (from != kEmptyPath && paths_[from].function != function) from = paths_[from].parent;
  return from;
}

inline PathTree::Found PathTree::find(const Path& child, uint32_t hash) {
  PathId* link = &(*links_)[child.parent].child;
  for (uint32_t bits = hash;; bits = std::rotr(bits, 1)) {
    const PathId id = std::atomic_ref(*link).load(std::memory_order_acquire);
    if (id == kEmptyPath) return {link};
    Links& links = (*links_)[id];
    if (links.hash == hash && paths_[id].function == child.function &&
        paths_[id].site == child.site)
      return {link, id};
    link = &links.siblings[bits & 1];
  }
}

PathTree::Step PathTree::step_from(PathId parent, FunctionId function, SiteId site,
                                   uint32_t depth) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  Path& from = paths_[parent];
  if (shape_.is_leaf && from.is_leaf) return {parent, from.function == function};
  if (!shape_.folds_recursion && depth >= kDeepestPath) {
    was_too_deep_.store(true, kRelaxed);
    return {parent};
  }
  Path child{.function = function, .site = site, .parent = parent};
  const auto hash = static_cast<uint32_t>(absl::HashOf(function, site));
  if (const PathId known = find(child, hash).id; known != kEmptyPath) return {known, true};
  if (const PathId earlier = shape_.folds_recursion ? ancestor_with(function, parent) : kEmptyPath;
      earlier != kEmptyPath) {
    if (earlier != parent) {
      std::atomic_ref(from.recurses).store(true, kRelaxed);
      std::atomic_ref(paths_[earlier].is_reentered).store(true, kRelaxed);
    }
    return {earlier, true};
  }

  child.is_leaf = shape_.is_leaf && shape_.is_leaf(function);
  const std::scoped_lock lock(adding_);
  const auto [link, added_meanwhile] = find(child, hash);
  if (added_meanwhile != kEmptyPath) return {added_meanwhile, true};
  if (shape_.folds_recursion) outermost_.append({});
  links_->append({hash});
  const PathId id = paths_.append(child);
  std::atomic_ref(*link).store(id, std::memory_order_release);
  return {id, true};
}

// Without folding, a path's callees are its children, and finish() takes their cost off it. With
// folding, its own cost is below zero for a while, if its callees are added first.
void PathTree::add(PathId parent, const Step& step, const Figures& calls) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  Path& path = paths_[step.path];
  if (step.counts) std::atomic_ref(path.calls).fetch_add(calls.calls, kRelaxed);
  const std::atomic_ref first_order(path.first_order);
  for (uint64_t known = first_order.load(kRelaxed);
       calls.first_order < known &&
       !first_order.compare_exchange_weak(known, calls.first_order, kRelaxed);) {
  }
  if (step.path == parent) return;
  std::atomic_ref(path.ns).fetch_add(calls.ns, kRelaxed);
  std::atomic_ref(path.insns).fetch_add(calls.insns, kRelaxed);
  if (parent == kEmptyPath || !shape_.folds_recursion) return;
  std::atomic_ref(paths_[parent].ns).fetch_sub(calls.ns, kRelaxed);
  std::atomic_ref(paths_[parent].insns).fetch_sub(calls.insns, kRelaxed);
}

void PathTree::add_outermost(PathId id, const Figures& calls) {
  std::atomic_ref(outermost_[id].ns).fetch_add(calls.ns, std::memory_order_relaxed);
  std::atomic_ref(outermost_[id].insns).fetch_add(calls.insns, std::memory_order_relaxed);
}

void PathTree::add_absence(PathId parent, PathId id, uint64_t off_cpu_ns, bool is_outermost) {
  absences_[id] += off_cpu_ns;
  if (parent != kEmptyPath) absences_[parent] -= off_cpu_ns;
  if (is_outermost) outermost_[id].off_cpu_ns += off_cpu_ns;
}

Cost PathTree::own_cost_of(PathId id) const {
  const auto absence = absences_.find(id);
  return {paths_[id].ns, paths_[id].insns, absence == absences_.end() ? 0 : absence->second};
}

void PathTree::finish(MeterSums metered) {
  metered_ = std::move(metered);
  links_.reset();
  for (uint32_t id = 1; id < size() && !shape_.folds_recursion; ++id) {
    const Path& path = paths_[PathId{id}];
    if (path.parent == kEmptyPath) continue;
    paths_[path.parent].ns -= path.ns;
    paths_[path.parent].insns -= path.insns;
  }
  // A view needs megabytes too, and cannot reuse what was freed in the workers' heaps.
  malloc_trim(0);
}

Subtrees::Subtrees(const PathTree& tree)
    : tree_(tree), subtrees_(tree.size()), absences_(tree.absences_) {
  for (auto index = static_cast<uint32_t>(tree.size()); --index > 0;) {
    const PathTree::Path& path = tree[PathId{index}];
    Subtree& own = subtrees_[index];
    Subtree& parent = subtrees_[index_of(path.parent)];
    parent.ns += own.ns += path.ns;
    parent.insns += own.insns += path.insns;
    own.sibling = std::exchange(parent.child, PathId{index});
    if (const auto absence = absences_.find(PathId{index}); absence != absences_.end()) {
      const uint64_t off_cpu_ns = absence->second;
      absences_[path.parent] += off_cpu_ns;
    }
  }
}

Cost Subtrees::total_of(PathId id) const {
  if (tree_.shape().folds_recursion && id != kEmptyPath) return tree_.outermost_[id];
  const Subtree& subtree = subtrees_[index_of(id)];
  const auto absence = absences_.find(id);
  return {subtree.ns, subtree.insns, absence == absences_.end() ? 0 : absence->second};
}

std::vector<PathId> Subtrees::children_of(PathId id) const {
  std::vector<PathId> children;
  for (PathId child = subtrees_[index_of(id)].child; child != kEmptyPath;
       child = subtrees_[index_of(child)].sibling)
    children.push_back(child);
  return children;
}

}  // namespace pt2calls
