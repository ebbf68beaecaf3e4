#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/losses.h"
#include "model/transfer_list.h"

namespace pt2calls {

// Where a span's transfers are among all of its range's, and where its note ends.
struct SpanBounds {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t note_end = 0;
};

// An enter inside a span that may be its function's first in the recording.
struct FirstEnter {
  uint64_t order = 0;  // The time, or Part::untimed_order.
  FunctionId function{};
  FunctionId left{};  // The function that it came from.
  bool is_indirect_jump = false;
};

// What folding leaves of a range of the trace. It is all that the join needs.
struct Residue {
  std::vector<Transfer> transfers;  // Those in no span, and one of kind kFolded for each span.
  std::vector<Part> parts;          // One is empty if --seek has skipped all of it.
  std::vector<SpanBounds> spans;
  std::string notes;
  std::vector<FirstEnter> first_enters;
  Losses losses;

  // Keeps the memory.
  void clear();
  [[nodiscard]] size_t bytes() const;
  // As one block of bytes, to be stored.
  [[nodiscard]] std::string packed() const;
  void unpack(std::string_view data);
};

struct FoldedRange {
  Residue residue;
  // To replay the spans: all the range's transfers, or some of them from the index `first_kept` on.
  TransferList transfers;
  uint32_t first_kept = 0;
  bool is_replayed = false;
};

}  // namespace pt2calls
