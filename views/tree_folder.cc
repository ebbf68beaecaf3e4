#include "views/tree_folder.h"

#include <algorithm>

namespace pt2calls {
namespace {

bool stands_out(uint64_t length, uint64_t neighbour) {
  constexpr uint64_t kLeastNotable = 20'000;
  return length > kLeastNotable && length / 4 > neighbour;
}

}  // namespace

// This quick test rules out most units. It has no branch, because none could be predicted.
bool TreeFolder::may_repeat(const Level& level, uint64_t end) {
  const uint64_t sizes = (level.current - level.previous) ^ (end - level.current);
  const uint32_t captions =
      held(level.previous).line.caption.bits ^ held(level.current).line.caption.bits;
  return (sizes | captions) == 0;
}

// Adds the current unit to the previous one of the same size, if it is a repeat.
bool TreeFolder::merge(Level& level, uint64_t end) {
  const auto depth = static_cast<uint32_t>(&level - levels_.data());
  const uint64_t size = end - level.current;
  if (size == 0 || level.previous < first_ || (depth == 0 && !folds_roots_)) return false;
  for (uint64_t i = level.previous; i < level.current; ++i) {
    const FoldedLine& a = held(i);
    const FoldedLine& b = held(i + size);
    if (a.line.caption != b.line.caption || a.line.depth != b.line.depth ||
        a.line.caption.never_folds() || (a.line.depth != depth && a.repeats != b.repeats))
      return false;
  }
  const uint64_t usual = level.previous_length / held(level.previous).repeats;
  if (stands_out(level.current_length, usual) || stands_out(usual, level.current_length))
    return false;
  for (uint64_t i = level.previous; i < level.current; ++i) {
    held(i).line.length += held(i + size).line.length;
    if (held(i).line.depth == depth) ++held(i).repeats;
  }
  level.previous_length += level.current_length;
  return true;
}

[[gnu::flatten]] void TreeFolder::add(std::span<const TreeLine> lines) {
  held_.resize(kMostHeldLines);
  uint64_t end = end_;
  uint32_t depth = depth_;
  for (const TreeLine& line : lines) {
    for (; depth > line.depth; --depth) {
      Level& level = levels_[depth];
      if (may_repeat(level, end) && merge(level, end)) end = level.current;
    }
    if (depth < line.depth) {
      if (line.depth >= levels_.size()) levels_.resize(size_t{line.depth} + 1);
      while (depth < line.depth) levels_[++depth] = {.previous = end, .current = end};
    } else if (!line.caption.is_tail_call()) {
      Level& level = levels_[depth];
      if (may_repeat(level, end) && merge(level, end)) {
        end = level.current;
      } else {
        level.previous = std::exchange(level.current, end);
        level.previous_length = level.current_length;
      }
      level.current_length = 0;
    }
    levels_[depth].current_length += line.length;
    if (end - first_ == kMostHeldLines) [[unlikely]]
      release(kMostHeldLines / 2);
    held(end++) = {line};
  }
  end_ = end;
  depth_ = depth;
}

// Lines leave by halves of the ring, so none of these wraps around.
void TreeFolder::release(size_t count) {
  if (count > 0) receive_({&held(first_), count});
  first_ += count;
}

void TreeFolder::finish() {
  for (size_t depth = size_t{depth_} + 1; depth-- > 0 && end_ > 0;) {
    Level& level = levels_[depth];
    if (may_repeat(level, end_) && merge(level, end_)) end_ = level.current;
  }
  while (first_ < end_) release(std::min(end_ - first_, kMostHeldLines / 2));
  first_ = end_ = depth_ = 0;
  levels_[0] = {};
}

}  // namespace pt2calls
