#pragma once

#include <span>
#include <vector>

#include "calltree/folded_range.h"
#include "model/span_analysis.h"

namespace pt2calls {

// Finds the spans in decoded transfers, and leaves the rest as residue. One for each worker.
//
//   start main, call a, call b, return, return, call c, call d, return, stop
//               `------------ span ----------'          `--- span ---'
//
// The call of c stays, because this part of the trace does not see it return. A span means the same
// whatever lies below it on the stack, so finding it needs nothing that other workers have decoded.
class Folder {
 public:
  Folder(const CodeTables& code, CodeFacts& facts) : code_(code), facts_(facts) {}

  struct Destination {
    RangeId range{};
    Residue& residue;
    SpanSummarizer* summarizer = nullptr;
  };

  // `first_index` is that of the first transfer among all of the range's.
  void fold(Part part, std::span<const Transfer> transfers, uint32_t first_index,
            const Destination& to);

 private:
  // A call or tail call whose frame has not returned yet.
  struct OpenEnter {
    uint32_t index = 0;
    uint32_t below = 0;  // How many stay open when the frame returns.
    SiteId return_site = kNoSite;
    FunctionId caller{};
  };
  struct KnownFunction {
    // It is plain, and this worker has seen it entered by then. A later enter needs no more checks.
    uint64_t entered_by = ~uint64_t{0};
    SiteId checked_entry = kNoSite;  // An indirect jump to there is a tail call.
  };
  struct Candidate {
    uint32_t index = 0;
    FirstEnter enter;
  };

  uint32_t match_up_to_barrier(uint32_t first);
  [[gnu::noinline]] bool is_plain_enter(uint32_t index);
  void keep(uint32_t index);
  void add_span(uint32_t end);

  const CodeTables& code_;
  CodeFacts& facts_;
  PerId<FunctionId, KnownFunction> functions_;

  // Of the present part.
  std::span<const Transfer> transfers_;
  const Destination* to_ = nullptr;
  uint32_t first_index_ = 0;
  uint64_t untimed_order_ = 0;
  uint32_t done_ = 0;            // The transfers before this are in the residue or in a span.
  std::vector<OpenEnter> open_;  // The first stands for the frames that the part did not open.
  uint32_t open_count_ = 0;
  std::vector<Candidate> first_enters_;
  size_t next_first_enter_ = 0;
};

}  // namespace pt2calls
