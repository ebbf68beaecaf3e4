#include "views/tree_folder.h"

#include <algorithm>
#include <utility>

namespace pt2calls {
namespace {

bool stands_out(uint64_t length, uint64_t neighbour) {
  constexpr uint64_t kLeastNotable = 20'000;
  return length > kLeastNotable && length / 4 > neighbour;
}

bool differ_much(uint64_t a, uint64_t b) { return stands_out(a, b) || stands_out(b, a); }

}  // namespace

// This quick test rules out most units. It has no branch, because none could be predicted.
bool TreeFolder::may_repeat(const Level& level, uint64_t end) {
  const uint64_t sizes = (level.current - level.previous) ^ (end - level.current);
  const uint32_t captions =
      held(level.previous).line.caption.bits ^ held(level.current).line.caption.bits;
  return (sizes | captions) == 0;
}

// Whether the `size` lines from `first` on are followed by the same lines again. If `turns` is not
// zero, the earlier lines stand for that many turns of a sequence.
bool TreeFolder::are_alike(const Level& level, uint64_t first, uint64_t size, uint64_t turns) {
  const auto depth = static_cast<uint32_t>(&level - levels_.data());
  if (size == 0 || first < first_ || (depth == 0 && !folds_roots_)) return false;
  for (uint64_t i = first; i < first + size; ++i) {
    const FoldedLine& a = held(i);
    const FoldedLine& b = held(i + size);
    const bool has_same_count = a.line.depth == depth
                                    ? turns == 0 || a.repeats == b.repeats * turns
                                    : a.repeats == b.repeats && a.bracket == b.bracket;
    if (a.line.caption != b.line.caption || a.line.depth != b.line.depth ||
        a.line.caption.never_folds() || !has_same_count)
      return false;
  }
  return true;
}

// Adds the current unit to the previous one of the same size, if it is a repeat.
bool TreeFolder::merge(Level& level, uint64_t end) {
  const auto depth = static_cast<uint32_t>(&level - levels_.data());
  const uint64_t size = end - level.current;
  if (!are_alike(level, level.previous, size, 0) ||
      differ_much(level.current_length, level.previous_length / held(level.previous).repeats))
    return false;
  for (uint64_t i = level.previous; i < level.current; ++i) {
    held(i).line.length += held(i + size).line.length;
    if (held(i).line.depth == depth) ++held(i).repeats;
  }
  level.previous_length += level.current_length;
  return true;
}

// Adds the last `size` settled units to those before them, and moves the current one up.
bool TreeFolder::merge_sequence(Level& level, size_t size, uint64_t turns, uint64_t& end) {
  const auto depth = static_cast<uint32_t>(&level - levels_.data());
  const std::span<Unit> earlier = std::span(units_).last(2 * size).first(size);
  const std::span<const Unit> later = std::span(units_).last(size);
  for (size_t i = 0; i < size; ++i) {
    if (earlier[i].key != later[i].key || differ_much(earlier[i].length / turns, later[i].length))
      return false;
  }
  const uint64_t first = earlier.front().first_line;
  const uint64_t lines = later.front().first_line - first;
  if (!are_alike(level, first, lines, turns)) return false;

  FoldedLine* last = nullptr;
  for (uint64_t i = first; i < first + lines; ++i) {
    FoldedLine& line = held(i);
    line.line.length += held(i + lines).line.length;
    if (line.line.depth != depth) continue;
    line.repeats += held(i + lines).repeats;
    line.bracket = last == nullptr ? Bracket::kFirst : Bracket::kMiddle;
    last = &line;
  }
  last->bracket = Bracket::kLast;
  for (size_t i = 0; i < size; ++i) earlier[i].length += later[i].length;
  for (uint64_t i = level.current; i < end; ++i) held(i - lines) = held(i);
  level.current -= lines;
  end -= lines;
  units_.resize(units_.size() - size);
  units_.erase(units_.begin() + static_cast<ptrdiff_t>(level.first_unit),
               units_.end() - static_cast<ptrdiff_t>(size));
  level.sequence_size = size;
  level.turns = turns + 1;
  return true;
}

// Adds the unit that ends where the current one begins to `units_`, and looks for a repeating
// sequence.
void TreeFolder::settle(Level& level, uint64_t first_line, uint64_t length, uint64_t& end) {
  if (first_line == level.current) return;
  const uint64_t key =
      uint64_t{held(first_line).line.caption.bits} << 32 ^ (level.current - first_line);
  units_.push_back({key, first_line, length});
  const auto forget = [&](size_t count) {
    const auto first = units_.begin() + static_cast<ptrdiff_t>(level.first_unit);
    units_.erase(first, first + static_cast<ptrdiff_t>(count));
  };
  const size_t count = units_.size() - level.first_unit;
  if (const size_t size = level.sequence_size; size > 0) {
    const bool may_go_on = units_.end()[-1 - static_cast<ptrdiff_t>(size)].key == key;
    if (may_go_on && (count < 2 * size || merge_sequence(level, size, level.turns, end))) return;
    forget(std::exchange(level.sequence_size, 0));
    return;
  }
  const Unit* const last = &units_.back();
  for (size_t size = 2; size <= std::min(count / 2, kLongestSequence); ++size) {
    if ((last - size)->key == key && (last - size - 1)->key == (last - 1)->key &&
        merge_sequence(level, size, 1, end))
      return;
  }
  if (count == 8 * kLongestSequence) forget(6 * kLongestSequence);
}

void TreeFolder::end_unit(Level& level, uint64_t& end) {
  if (may_repeat(level, end) && merge(level, end)) {
    end = level.current;
  } else {
    settle(level, level.previous, level.previous_length, end);
    level.previous = std::exchange(level.current, end);
    level.previous_length = level.current_length;
  }
  level.current_length = 0;
}

void TreeFolder::end_level(Level& level, uint64_t& end) {
  constexpr size_t kFewestUnitsOfRepeat = 4;
  if (units_.size() - level.first_unit + 2 >= kFewestUnitsOfRepeat) {
    end_unit(level, end);
    settle(level, level.previous, level.previous_length, end);
  } else if (may_repeat(level, end) && merge(level, end)) {
    end = level.current;
  }
  units_.resize(level.first_unit);
}

[[gnu::flatten]] void TreeFolder::add(std::span<const TreeLine> lines) {
  held_.resize(kMostHeldLines);
  uint64_t end = end_;
  uint32_t depth = depth_;
  for (const TreeLine& line : lines) {
    for (; depth > line.depth; --depth) end_level(levels_[depth], end);
    if (depth < line.depth) {
      if (line.depth >= levels_.size()) levels_.resize(size_t{line.depth} + 1);
      while (depth < line.depth)
        levels_[++depth] = {.previous = end, .current = end, .first_unit = units_.size()};
    } else if (!line.caption.is_tail_call()) {
      end_unit(levels_[depth], end);
    }
    levels_[depth].current_length += line.length;
    if (end - first_ == kMostHeldLines) [[unlikely]]
      release(kMostHeldLines / 2);
    held(end++) = {line};
  }
  end_ = end;
  depth_ = depth;
}

// Lines are released half a ring at a time, so the span never wraps around.
void TreeFolder::release(size_t count) {
  if (count > 0) receive_({&held(first_), count});
  first_ += count;
}

void TreeFolder::finish() {
  for (size_t depth = size_t{depth_} + 1; depth-- > 0 && end_ > 0;) end_level(levels_[depth], end_);
  while (first_ < end_) release(std::min(end_ - first_, kMostHeldLines / 2));
  first_ = end_ = depth_ = 0;
  levels_[0] = {};
}

}  // namespace pt2calls
