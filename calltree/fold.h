#pragma once

#include <queue>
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
    Residue& residue;
    SpanSummarizer* summarizer = nullptr;
  };

  // `first_index` is the index of transfers[0] among all transfers of the range.
  void fold(Part part, std::span<const Transfer> transfers, uint32_t first_index,
            const Destination& to);

 private:
  struct OpenFrame {
    uint64_t return_key = ~uint64_t{0};  // The site and the function that its return must lead to.
    uint32_t enter = 0;                  // The index of its call, or of its last tail call.
    uint32_t depth = 0;                  // Its place in `open_`.
  };
  struct KnownFunction {
    uint64_t first_enter_order = ~uint64_t{0};  // The earliest enter that this worker has seen.
    SiteId checked_entry = kNoSite;  // A jump to this entry is known to be a plain tail call.
  };
  struct Candidate {
    uint32_t index = 0;
    FirstEnter enter;
  };

  uint32_t match_up_to_barrier(uint32_t first);
  void keep_open_enters();
  [[nodiscard]] bool has_rule_for_calls(const Transfer& arrival) const;
  [[gnu::noinline]] bool is_plain_enter(uint32_t index);
  void forget_enters_after(uint64_t order);
  void keep(uint32_t index);
  void add_span(uint32_t end);
  void fold_into_span(uint32_t last);

  const CodeTables& code_;
  CodeFacts& facts_;
  PerId<FunctionId, KnownFunction> functions_;
  // By function: 1 if it is plain and was entered before the present transfer, so that a call of it
  // needs no checks. A worker can go back in time, and `by_first_enter_` says what to undo then.
  std::vector<uint8_t> is_familiar_;
  std::priority_queue<std::pair<uint64_t, FunctionId>> by_first_enter_;

  // Of the present part.
  std::span<const Transfer> transfers_;
  const Destination* to_ = nullptr;
  uint32_t first_index_ = 0;
  ThreadId thread_{};
  uint64_t untimed_order_ = 0;
  uint32_t done_ = 0;  // The transfers before this are in the residue or in a span.
  // The state since the last barrier, which is a transfer that needs a stack rule. These vectors
  // may have unused room at the end.
  std::vector<OpenFrame> open_;  // Entry 0 stands for all frames that opened before the barrier.
  size_t depth_ = 0;
  // For the index of a tail call, the index of the enter whose frame it replaces.
  std::vector<uint32_t> jumpers_;
  std::vector<Span::Call> calls_;
  std::span<const Span::Call> closed_calls_;
  std::vector<uint32_t> open_enters_;
  std::vector<uint32_t> kernel_visits_;

  std::vector<Candidate> first_enters_;
  size_t next_first_enter_ = 0;
};

}  // namespace pt2calls
