#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/losses.h"
#include "model/span_analysis.h"
#include "model/transfer_list.h"

namespace pt2calls {

// The indexes of a span's transfers within its range, and how far its first lies from its last.
struct SpanBounds {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t ns = 0;
  uint32_t insns = 0;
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
  std::vector<Part> parts;          // A part is empty if --seek has skipped all of it.
  std::vector<SpanBounds> spans;
  SpanNotes notes;  // If a summarizer has seen the spans.
  std::vector<FirstEnter> first_enters;
  Losses losses;
  RangeSummary summary;
  bool has_summary = false;  // Only the residues in an index have one.

  // Empties the lists, but keeps their memory.
  void clear();
  [[nodiscard]] size_t bytes() const;
  // Serializes the residue into one block of bytes.
  [[nodiscard]] std::string packed() const;
  void unpack(std::string_view data);
};

struct FoldedRange {
  Residue residue;
  // The transfers for replaying the spans: all of the range's, or some from index `first_kept` on.
  TransferList transfers;
  uint32_t first_kept = 0;
  bool is_replayed = false;  // If this is false, the join has no use for the transfers.
};

}  // namespace pt2calls
