#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "analysis/call_pairer.h"
#include "filters/inlined_pieces.h"
#include "filters/patterns.h"
#include "query/query.h"

namespace pt2calls {

// A skipped span, with all that a worker needs to know of the frames below it.
struct HandedSpan {
  uint32_t begin = 0;  // These two index the transfers of its range.
  uint32_t end = 0;
  uint32_t insns = 0;
  Moment start;
  SpanSetting setting;
  CallPairer::Bookmark bookmark;
};

// Gives one share of a reducer the selected calls of spans.
//
// A span has only plain calls, tail calls and returns, and the period and the windows keep or drop
// it as a whole. So what the other filters would do to its records comes down to a test on each
// call and its caller. That is several times as fast as making records and filtering them.
//
// Each call changes its state, so it must not have a cache line in common with another worker's.
class alignas(128) SpanExpander {
 public:
  SpanExpander(const Query& query, std::unique_ptr<Reducer> share);

  void expand(const HandedSpan& span, std::span<const Transfer> of_range);

  [[nodiscard]] Reducer& share() const { return *share_; }
  [[nodiscard]] bool has_had_calls() const { return has_had_calls_; }

 private:
  // The reasons not to select a frame, a bit for each. Callees inherit the first two.
  using Reasons = uint32_t;
  static constexpr Reasons kOutsideRoots = 1;
  static constexpr Reasons kInResolver = 2;
  static constexpr Reasons kUnwanted = 4;
  static constexpr Reasons kTooDeep = 8;

  // What the selection makes of a function.
  struct alignas(4) Traits {
    uint8_t inherits = 0;  // A mask of reasons. It is zero until the function has been looked up.
    uint8_t own_reasons = 0;
    bool is_stub = false;
  };
  // A frame of the span, whether it is selected or not.
  struct Frame {
    FunctionId function{};
    SiteId site = kNoSite;
    Reasons reasons = 0;
    ViaKind via = ViaKind::kCall;
    bool is_nested = false;  // It lies on the function that jumped to it, and ends with that.
  };

  template <bool kShowsInlined>
  void expand_transfers(std::span<const Transfer> transfers);
  Traits traits_of(FunctionId function);
  Traits look_up(FunctionId function);
  void enter(const Transfer& transfer, FunctionId function, Frame& frame, const Frame& inherited,
             bool is_guess = false);
  void exit(const Transfer& transfer, const Frame& frame, ViaKind via, bool jumps_back = false);
  void move_to(SiteId site, const Transfer& transfer, Frame* top);
  void leave_piece(const Transfer& transfer, Frame* top);
  void leave_pieces(InlinedCallId outer, const Transfer& transfer, Frame* top);
  void call(const Transfer& transfer, Frame* top);
  template <bool kShowsInlined>
  Frame* jump(const Transfer& transfer, Frame* top);
  void mark_kernel_visit(const Transfer& stop, const Transfer& start);
  [[nodiscard]] Cost cost_until(const Transfer& transfer) const;

  const RecordSelection& selection_;
  const CodeTables& code_;
  std::unique_ptr<Reducer> share_;
  Patterns roots_;
  std::function<bool(FunctionId)> is_wanted_;
  PerId<FunctionId, Traits> traits_;
  CallStack stack_;
  Scopes scopes_;
  bool wants_kernel_visits_;
  bool has_had_calls_ = false;

  // Of the present span.
  const HandedSpan* span_ = nullptr;
  Moment base_;  // What its transfers count their instructions from. None is earlier than this.
  std::vector<Frame> frames_;  // The first stands for those below the span.
  InlinedPieces pieces_;
  // A frame takes on the reasons of its innermost inlined call. These are the ones that it had.
  std::vector<Reasons> outer_reasons_;
  size_t outer_pieces_ = 0;  // How many the first frame has entered.
  uint64_t order_ = 0;
  uint64_t levels_left_ = 0;
};

}  // namespace pt2calls
