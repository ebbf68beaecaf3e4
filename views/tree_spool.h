#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "base/descriptor.h"
#include "model/units.h"
#include "views/tree_line.h"

namespace pt2calls {

// Holds each thread's lines until its turn, packed in a temporary file once they outgrow memory.
// A call's line takes its place when the call begins, and is filled in when it ends.
class TreeSpool {
 public:
  // A run of one thread's lines in the file. Each starts with the Block of the next, so that
  // memory does not grow with their number.
  struct Block {
    FileOffset offset;
    uint32_t bytes = 0;
    uint32_t lines = 0;
  };
  // One thread's lines. Only the spool looks inside.
  struct Lines {
    std::vector<TreeLine> recent;
    size_t count = 0;  // Of `recent`'s lines, those in use,
    size_t room = 0;   // and all.
    uint64_t spilled_count = 0;
    Block first;
    Block last;
    std::vector<FileOffset> unended;  // The file offsets of spilled lines that have not ended.
  };

  // The reference stays valid as long as the spool does.
  Lines& add_thread() { return threads_.emplace_back(); }

  // Returns the line's number within its thread.
  uint64_t begin_line(Lines& lines, uint32_t depth) {
    if (lines.count == lines.room) [[unlikely]]
      make_room(lines);
    lines.recent[lines.count] = {.depth = depth};
    return lines.spilled_count + lines.count++;
  }
  // Only the last of a thread's lines that have not ended may end.
  void end_line(Lines& lines, uint64_t number, uint64_t length, CaptionId caption) {
    if (number < lines.spilled_count) [[unlikely]] {
      end_spilled_line(lines, length, caption);
      return;
    }
    TreeLine& line = lines.recent[number - lines.spilled_count];
    line.length = length;
    line.caption = caption;
  }

  void read(const Lines& lines, const std::function<void(std::span<const TreeLine>)>& visit);

 private:
  [[gnu::noinline]] void make_room(Lines& lines);
  [[gnu::noinline]] void end_spilled_line(Lines& lines, uint64_t length, CaptionId caption);
  void spill(Lines& lines);
  void spill_and_free_all();

  std::deque<Lines> threads_;
  size_t room_in_all_ = 0;
  size_t threads_with_room_ = 0;
  std::vector<char> packed_;
  std::vector<TreeLine> unpacked_;
  Descriptor file_;
  FileOffset file_end_;
};

}  // namespace pt2calls
