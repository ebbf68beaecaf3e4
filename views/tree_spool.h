#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/descriptor.h"
#include "model/record.h"

namespace pt2calls {

// A line of the tree, before it is text.
struct TreeLine {
  uint64_t length = 0;  // Nanoseconds, or instructions if there is no clock; a rename's time.
  FunctionId function{};
  FunctionId stub{};  // The PLT stub that led to `function`, or that again.
  SiteId probe = kNoSite;
  uint32_t depth = 0;
  RecordKind kind = RecordKind::kEnter;
  ViaKind entered = ViaKind::kCall;
  ViaKind left = ViaKind::kReturn;
  GapKind cause = GapKind::kOverflow;
  bool is_guess = false;
  bool is_resolver = false;

  [[nodiscard]] bool is_tail_call() const { return entered == ViaKind::kJump && !is_resolver; }
};

// Holds each thread's lines until its turn, in a temporary file once they outgrow memory. A line
// can be changed later, because a call's duration is known only at its end.
class TreeSpool {
 public:
  // Returns the line's number within its thread.
  uint64_t append(ThreadId thread, const TreeLine& line);
  void replace(ThreadId thread, uint64_t number, const TreeLine& line);
  void read(ThreadId thread, const std::function<void(std::span<const TreeLine>)>& visit);

 private:
  struct Extent {
    uint64_t first_line = 0;
    uint64_t count = 0;
    FileOffset offset;
  };
  struct Lines {
    std::vector<Extent> spilled;
    uint64_t spilled_count = 0;
    std::vector<TreeLine> recent;
  };

  [[gnu::noinline]] void spill();

  PerId<ThreadId, Lines> threads_;
  size_t lines_in_memory_ = 0;
  Descriptor file_;
  FileOffset file_end_;
};

}  // namespace pt2calls
