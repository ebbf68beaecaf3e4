#include "views/tree_folder.h"

#include <cstddef>
#include <span>
#include <tuple>

namespace pt2calls {
namespace {

constexpr size_t kMostHeldLines = size_t{1} << 16;

bool stands_out(uint64_t length, uint64_t neighbour) {
  constexpr uint64_t kLeastNotable = 20'000;
  return length > kLeastNotable && length / 4 > neighbour;
}

auto shape_of(const TreeLine& line) {
  return std::tie(line.function, line.stub, line.probe, line.depth, line.kind, line.entered,
                  line.left, line.is_guess, line.is_resolver);
}

}  // namespace

bool TreeFolder::is_repeat(const Level& level, uint32_t depth) const {
  const uint64_t size = end() - level.current;
  if (size == 0 || level.previous < first_ || level.current - level.previous != size) return false;
  if (depth == 0 && !folds_roots_) return false;
  const Held* earlier = &held_[level.previous - first_];
  const uint64_t usual = level.previous_length / earlier->repeats;
  if (stands_out(level.current_length, usual) || stands_out(usual, level.current_length))
    return false;
  return std::equal(earlier, earlier + size, earlier + size, [depth](const Held& a, const Held& b) {
    return shape_of(a.line) == shape_of(b.line) &&
           (a.line.depth == depth || a.repeats == b.repeats) &&
           (a.line.kind == RecordKind::kEnter || a.line.kind == RecordKind::kProbe);
  });
}

void TreeFolder::close_unit() {
  Level& level = levels_.back();
  const auto depth = static_cast<uint32_t>(levels_.size() - 1);
  if (is_repeat(level, depth)) {
    const uint64_t size = end() - level.current;
    for (uint64_t i = level.previous - first_; i < level.current - first_; ++i) {
      held_[i].line.length += held_[i + size].line.length;
      if (held_[i].line.depth == depth) ++held_[i].repeats;
    }
    held_.resize(held_.size() - size);
    level.previous_length += level.current_length;
  } else {
    level.previous = level.current;
    level.previous_length = level.current_length;
  }
  level.current = end();
  level.current_length = 0;
}

void TreeFolder::close_levels_from(size_t depth) {
  for (; levels_.size() > depth; levels_.pop_back()) close_unit();
}

void TreeFolder::add(const TreeLine& line) {
  close_levels_from(size_t{line.depth} + 1);
  if (levels_.size() <= line.depth) {
    while (levels_.size() <= line.depth) {
      Level& level = levels_.emplace_back();
      level.previous = level.current = end();
    }
  } else if (!line.is_tail_call()) {
    close_unit();
  }
  if (line.kind == RecordKind::kEnter) levels_.back().current_length += line.length;
  if (held_.size() == kMostHeldLines) release(kMostHeldLines / 2);
  held_.emplace_back().line = line;
}

void TreeFolder::release(size_t count) {
  for (const Held& held : std::span(held_).first(count)) receive_(held.line, held.repeats);
  held_.erase(held_.begin(), held_.begin() + static_cast<std::ptrdiff_t>(count));
  first_ += count;
}

void TreeFolder::finish() {
  close_levels_from(0);
  release(held_.size());
}

}  // namespace pt2calls
