#include "views/call_paths.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace pt2calls {
namespace {

// The text of a recursion's stacks grows with the square of its depth.
constexpr size_t kDeepestPath = 1000;

}  // namespace

CallPaths::PathId CallPaths::child_of(PathId parent, FunctionId function) {
  const auto [entry, is_new] =
      children_.try_emplace({parent, function}, PathId{static_cast<uint32_t>(paths_.size())});
  if (is_new) {
    paths_.push_back(
        {.function = function,
         .earlier_sibling = std::exchange(paths_[index_of(parent)].last_child, entry->second)});
  }
  return entry->second;
}

void CallPaths::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    ThreadState& thread = threads_[record.moment.thread];
    const uint64_t now = context_.reading_at(record.moment);
    if (record.kind == RecordKind::kEnter && thread.open.size() == kDeepestPath) {
      ++thread.too_deep;
      was_too_deep_ = true;
    } else if (record.kind == RecordKind::kEnter) {
      const PathId id =
          child_of(thread.open.empty() ? kEmptyPath : thread.open.back().id, record.function);
      Path& path = paths_[index_of(id)];
      path.calls += counts_as_call(record.via) ? 1 : 0;
      path.has_guess |= record.guess;
      thread.open.push_back({id, now});
    } else if (record.is_exit() && thread.too_deep > 0) {
      --thread.too_deep;
    } else if (record.is_exit()) {
      const OpenPath closed = thread.open.back();
      thread.open.pop_back();
      paths_[index_of(closed.id)].total += now - closed.start;
      if (thread.open.empty()) paths_.front().total += now - closed.start;
    }
  }
}

void CallPaths::finish() {
  children_ = {};
  write();
  if (!was_too_deep_) return;
  options_.warn(
      fmt::format("stacks are cut at {} frames, and what lies deeper counts as the last frame's "
                  "own. --root starts further down.",
                  kDeepestPath));
}

std::vector<CallPaths::PathId> CallPaths::children_by_name(PathId id) const {
  std::vector<PathId> children;
  for (PathId child = at(id).last_child; child != kEmptyPath; child = at(child).earlier_sibling)
    children.push_back(child);
  std::ranges::sort(children, {}, [&](PathId child) {
    return std::pair(std::string_view(context_.code.functions[at(child).function].name), child);
  });
  return children;
}

std::string CallPaths::label_of(const Path& path) {
  std::string& name = names_[path.function];
  if (name.empty()) name = printable(context_.code.functions[path.function].name);
  return path.has_guess ? name + " (guess)" : name;
}

}  // namespace pt2calls
