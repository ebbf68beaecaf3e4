#include "views/paths_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <tuple>

#include "base/text.h"

namespace pt2calls {

void PathsView::finish() {
  paths_.finish();
  write();
  if (!paths_.was_too_deep()) return;
  options_.warn(
      fmt::format("stacks are cut at {} frames, and what lies deeper counts as the last frame's "
                  "own. --root starts further down.",
                  PathTree::kDeepestPath));
}

std::vector<PathId> PathsView::children_by_name(PathId id) const {
  std::vector<PathId> children = paths_.tree().children_of(id);
  std::ranges::sort(children, {}, [&](PathId child) {
    const Function& function = context_.code.functions[at(child).function];
    return std::tuple(std::string_view(function.name), function.module, function.entry);
  });
  return children;
}

std::string PathsView::label_of(const Path& path, bool is_for_people) {
  std::string& name = names_[path.function];
  const Function& function = context_.code.functions[path.function];
  if (name.empty()) name = printable(is_for_people ? function.shown_name() : function.name);
  return path.has_guess ? name + " (guess)" : name;
}

}  // namespace pt2calls
