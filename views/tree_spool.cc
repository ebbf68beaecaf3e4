#include "views/tree_spool.h"

#include <algorithm>
#include <string_view>

#include "base/bytes.h"

namespace pt2calls {
namespace {

constexpr size_t kMostLinesInMemory = size_t{1} << 16;

}  // namespace

uint64_t TreeSpool::append(ThreadId thread, const TreeLine& line) {
  if (++lines_in_memory_ > kMostLinesInMemory) spill();
  Lines& lines = threads_[thread];
  lines.recent.push_back(line);
  return lines.spilled_count + lines.recent.size() - 1;
}

void TreeSpool::replace(ThreadId thread, uint64_t number, const TreeLine& line) {
  Lines& lines = threads_[thread];
  if (number >= lines.spilled_count) {
    lines.recent[number - lines.spilled_count] = line;
    return;
  }
  const Extent& extent =
      *std::prev(std::ranges::upper_bound(lines.spilled, number, {}, &Extent::first_line));
  file_.write_at((extent.offset + (number - extent.first_line) * sizeof line).value,
                 raw_bytes(line));
}

void TreeSpool::spill() {
  if (!file_.is_open()) file_ = Descriptor::temporary();
  for (Lines& lines : threads_.values()) {
    const size_t count = lines.recent.size();
    if (count == 0) {
      lines.recent.shrink_to_fit();
      continue;
    }
    const std::string_view bytes(reinterpret_cast<const char*>(lines.recent.data()),
                                 count * sizeof(TreeLine));
    file_.write_at(file_end_.value, bytes);
    lines.spilled.push_back({lines.spilled_count, count, file_end_});
    lines.spilled_count += count;
    file_end_ = file_end_ + bytes.size();
    lines.recent.clear();
    // A busy thread keeps its memory, which is dear to fault in again.
    if (lines.recent.capacity() > 2 * count || count < kMostLinesInMemory / 8)
      lines.recent.shrink_to_fit();
  }
  lines_in_memory_ = 0;
}

void TreeSpool::read(ThreadId thread, const std::function<void(std::span<const TreeLine>)>& visit) {
  const Lines& lines = threads_[thread];
  std::vector<TreeLine> block;
  for (const Extent& extent : lines.spilled) {
    block.resize(extent.count);
    file_.read_at(extent.offset.value, std::as_writable_bytes(std::span(block)));
    visit(block);
  }
  visit(lines.recent);
}

}  // namespace pt2calls
