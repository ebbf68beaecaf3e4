#include "analysis/path_tree.h"

namespace pt2calls {

PathId PathTree::child_of(PathId parent, FunctionId function) {
  Shard& shard = shards_[index_of(parent) % shards_.size()];
  const std::scoped_lock lock(shard.mutex);
  PathId& child = shard.children[std::pair(parent, function)];
  if (child == kEmptyPath) {
    PathId& last_child = paths_[parent].last_child;
    last_child = child = paths_.add({.function = function, .earlier_sibling = last_child});
  }
  return child;
}

void PathTree::finish() {
  for (Shard& shard : shards_) shard.children = {};
  for (const PathId child : children_of(kEmptyPath))
    paths_[kEmptyPath].total += paths_[child].total;
}

std::vector<PathId> PathTree::children_of(PathId id) const {
  std::vector<PathId> children;
  for (PathId child = paths_[id].last_child; child != kEmptyPath;
       child = paths_[child].earlier_sibling)
    children.push_back(child);
  return children;
}

}  // namespace pt2calls
