#include "query/span_expander.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "analysis/call_paths.h"
#include "analysis/profile_share.h"
#include "filters/frame_filter.h"
#include "filters/inlined_pieces.h"
#include "filters/patterns.h"
#include "filters/tail_call_nester.h"
#include "model/span_transfers.h"

namespace pt2calls {
namespace {

// Each call changes its state, so it must not have a cache line in common with another worker's.
template <typename Share, bool kShowsInlined>
class alignas(128) ExpanderFor final : public SpanExpander {
 public:
  ExpanderFor(const Query& query, std::unique_ptr<Reducer> share)
      : selection_(query.selection),
        code_(query.context.code),
        share_(static_cast<Share*>(share.release())),
        roots_(selection_.roots),
        is_wanted_(frame_test(selection_, query.context)),
        scopes_(query.context),
        wants_kernel_visits_(share_->wants_kernel_visits()) {}

  void expand(const HandedSpan& span, std::span<const Transfer> of_range) override {
    const std::span<const Transfer> transfers =
        transfers_of_span(of_range, span.begin, span.end, span.insns);
    stack_.borrow(span.bookmark.top.get(), *share_);
    span_ = &span;
    base_ = span.start;
    base_.insns -= transfers.front().insns;
    if (frames_.size() <= transfers.size()) frames_.resize(transfers.size() + 1);
    frames_.front().reasons = (roots_.empty() || span.setting.is_in_root ? 0 : kOutsideRoots) |
                              (span.setting.resolver ? kInResolver : 0);
    order_ = span.bookmark.order;
    levels_left_ = selection_.depth == 0 ? UINT64_MAX : selection_.depth - span.setting.depth;
    if (kShowsInlined) {
      const std::optional<SpanSetting::Inlining>& outer = span.setting.inlining;
      const InlinedCallId innermost = outer ? outer->innermost : kNotInlined;
      pieces_.push_frame(outer ? outer->function : FunctionId{UINT32_MAX}, innermost);
      outer_pieces_ = 0;
      expand_transfers(transfers);
      // If pieces are still open, the transfer that ends them begins the next part of the span.
      if (pieces_.innermost() != innermost)
        leave_pieces(innermost, of_range[span.end], frames_.data());
      pieces_.pop_frame();
    } else {
      expand_transfers(transfers);
    }
    has_had_calls_ |= order_ != span.bookmark.order;
  }

  [[nodiscard]] Reducer& share() const override { return *share_; }
  [[nodiscard]] bool has_had_calls() const override { return has_had_calls_; }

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

  [[gnu::noinline]] Traits look_up(FunctionId function) {
    const bool is_stub = code_.functions[function].role == Role::kPltStub;
    const bool is_hidden = is_stub && selection_.hides_plt;
    const bool is_root = !is_hidden && roots_.match_function(code_.functions[function]);
    return traits_[function] = {
               .inherits =
                   static_cast<uint8_t>(is_root ? kInResolver : kInResolver | kOutsideRoots),
               .own_reasons =
                   static_cast<uint8_t>(is_hidden || !is_wanted_(function) ? kUnwanted : 0),
               .is_stub = is_stub};
  }

  Traits traits_of(FunctionId function) {
    const Traits traits = traits_[function];
    return traits.inherits != 0 ? traits : look_up(function);
  }

  [[nodiscard]] Cost cost_until(const Transfer& transfer) const {
    return {std::max(base_.time.value, transfer.time.value), base_.insns + transfer.insns,
            base_.off_cpu_ns};
  }

  // `inherited` has what the new frame takes over from its caller, or from the one that it
  // replaces.
  void enter(const Transfer& transfer, FunctionId function, Frame& frame, const Frame& inherited,
             bool is_guess = false) {
    const Traits traits = traits_of(function);
    const Reasons reasons = (inherited.reasons & traits.inherits) | traits.own_reasons |
                            (levels_left_ == 0 ? kTooDeep : 0);
    frame = {function, inherited.site, reasons, inherited.via, inherited.is_nested};
    if (reasons != 0) return;
    --levels_left_;
    Call& call = stack_.next();
    const Cost now = cost_until(transfer);
    call.enter.moment.time.value = call.start.ns = now.ns;
    call.enter.moment.insns = call.start.insns = now.insns;
    call.enter.moment.off_cpu_ns = call.start.off_cpu_ns = now.off_cpu_ns;
    call.enter.moment.thread = base_.thread;
    call.enter.moment.cpu = base_.cpu;
    call.enter.function = function;
    call.enter.call_site = inherited.site;
    call.enter.via = inherited.via;
    call.is_guess = is_guess;
    stack_.open(order_++, *share_);
  }

  void exit(const Transfer& transfer, const Frame& frame, ViaKind via, bool jumps_back = false) {
    if (frame.reasons != 0) return;
    ++levels_left_;
    const Cost now = cost_until(transfer);
    stack_.close({.now = now,
                  .insns = now.insns,
                  .via = via,
                  .is_guess = stack_.frames().back().is_guess,
                  .jumps_back = jumps_back},
                 *share_);
  }

  void call(const Transfer& transfer, Frame* top) {
    if ((top->reasons & kInResolver) == 0 || top != frames_.data()) [[likely]]
      return enter(transfer, transfer.function, top[1],
                   {.site = transfer.from, .reasons = top->reasons});
    // Under an audit library the resolver calls the target of the hop itself.
    const auto [module, hop] = span_->setting.resolver.value_or(SpanSetting::Resolver{});
    const bool is_target = code_.functions[transfer.function].module != module;
    const auto [via, site] = hop.value_or(std::pair(ViaKind::kCall, transfer.from));
    enter(transfer, transfer.function, top[1],
          {.site = site, .reasons = top->reasons & (is_target ? kOutsideRoots : ~0U), .via = via});
  }

  void leave_piece(const Transfer& transfer, Frame* top) {
    exit(transfer, *top, ViaKind::kInline);
    top->reasons = outer_reasons_.back();
    outer_reasons_.pop_back();
  }

  void leave_pieces(InlinedCallId outer, const Transfer& transfer, Frame* top) {
    pieces_.leave_to(outer, scopes_, [&](const InlinedCall&) { leave_piece(transfer, top); });
  }

  // By the rules of InlinedFrames. Only that filter knows what the first frame did before the span,
  // and so which of its pieces begin calls.
  void move_to(SiteId site, const Transfer& transfer, Frame* top) {
    const Scopes::Place place = scopes_.place_of(site);
    if (!pieces_.is_in(place.function)) return;
    const bool is_loop = transfer.kind == TransferKind::kScope &&
                         record_kind_of_scope(transfer) == RecordKind::kLoop;
    const std::optional<SpanSetting::Inlining>& inlining = span_->setting.inlining;
    const SpanSetting::Inlining* const outer =
        top == frames_.data() && inlining ? &*inlining : nullptr;
    pieces_.move_to(
        site, place, is_loop, scopes_, [&](const InlinedCall&) { leave_piece(transfer, top); },
        [&](const InlinedCall& call, bool is_new) {
          if (outer != nullptr) is_new = outer->are_new[outer_pieces_++] != 0;
          Frame piece;
          enter(transfer, call.function, piece,
                {.site = call.site,
                 .reasons = top->reasons,
                 .via = is_new ? ViaKind::kInline : ViaKind::kResumed},
                outer != nullptr && outer->is_guess);
          outer_reasons_.push_back(std::exchange(top->reasons, piece.reasons));
        });
  }

  // By the rules of HopPlacer, TailCallNester and PltFilter. Returns the new top frame.
  Frame* jump(const Transfer& transfer, Frame* top) {
    const bool leaves_stub = traits_of(top->function).is_stub;
    const NestedJump nesting = selection_.nests_tail_calls
                                   ? nested_jump(top, leaves_stub, transfer.function)
                                   : NestedJump{.ending_frames = 1};
    const bool ends_hidden_hop = leaves_stub && selection_.hides_plt && !nesting.goes_back;
    const bool keeps_site = ends_hidden_hop || (leaves_stub && selection_.places_hops_at_calls);
    // This gives the top frame its own reasons back, for the new frame to inherit.
    if (kShowsInlined && nesting.ending_frames > 0) leave_pieces(kNotInlined, transfer, top);
    const Frame* const below = top - nesting.ending_frames;
    const Frame inherited{.site = keeps_site ? top->site : transfer.from,
                          .reasons = nesting.goes_back
                                         ? below->reasons
                                         : top->reasons | (below->reasons & kInResolver),
                          .via = ends_hidden_hop ? top->via : ViaKind::kJump,
                          .is_nested = nesting.is_nested};
    for (uint32_t ended = 0; ended < nesting.ending_frames; ++ended) {
      if (kShowsInlined) {
        leave_pieces(kNotInlined, transfer, top);
        pieces_.pop_frame();
      }
      exit(transfer, *top--, nesting.goes_back ? ViaKind::kReturn : ViaKind::kJump,
           nesting.goes_back && ended == 0);
    }
    if (kShowsInlined) pieces_.push_frame(transfer.function);
    enter(transfer, transfer.function, top[1], inherited);
    return top + 1;
  }

  [[gnu::noinline]] void mark_kernel_visit(const Transfer& stop, const Transfer& start) {
    for (const Transfer* edge : {&stop, &start}) {
      const Cost now = cost_until(*edge);
      share_->mark(
          {.moment = {PerfTime{now.ns}, now.insns, now.off_cpu_ns, base_.thread, base_.cpu},
           .call_site = stop.to,
           .kind = edge == &stop ? RecordKind::kKernelEntry : RecordKind::kKernelReturn,
           .via = way_into_kernel(stop)},
          now, stack_.frames());
    }
  }

  [[gnu::flatten]] void expand_transfers(std::span<const Transfer> transfers) {
    Frame* top = frames_.data();
    for (const Transfer& transfer : transfers) {
      if (kShowsInlined && transfer.kind == TransferKind::kScope) {
        move_to(transfer.to, transfer, top);
      } else if (transfer.kind == TransferKind::kCall) {
        if (kShowsInlined && transfer.from != kNoSite) move_to(transfer.from, transfer, top);
        if (kShowsInlined) pieces_.push_frame(transfer.function);
        call(transfer, top++);
      } else if (transfer.kind == TransferKind::kReturn) {
        for (bool is_nested = true; is_nested; --top) {
          is_nested = top->is_nested;
          if (kShowsInlined) {
            leave_pieces(kNotInlined, transfer, top);
            pieces_.pop_frame();
          }
          exit(transfer, *top, ViaKind::kReturn);
        }
      } else if (transfer.moves_between_functions()) {
        top = jump(transfer, top);
      } else if (wants_kernel_visits_ && transfer.kind == TransferKind::kStart &&
                 transfer.is_uneventful) {
        // No span begins or ends with such a stop or start.
        mark_kernel_visit(*std::prev(&transfer), transfer);
      }
    }
  }

  const RecordSelection& selection_;
  const CodeTables& code_;
  std::unique_ptr<Share> share_;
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

}  // namespace

// The commonest reducers get a loop of their own, into which their code is inlined. That saves a
// tenth of a question's time.
std::unique_ptr<SpanExpander> make_span_expander(const Query& query,
                                                 std::unique_ptr<Reducer> share) {
  if (query.selection.shows_inlined)
    return std::make_unique<ExpanderFor<Reducer, true>>(query, std::move(share));
  if (dynamic_cast<ProfileShare*>(share.get()) != nullptr)
    return std::make_unique<ExpanderFor<ProfileShare, false>>(query, std::move(share));
  if (dynamic_cast<CallPaths*>(share.get()) != nullptr)
    return std::make_unique<ExpanderFor<CallPaths, false>>(query, std::move(share));
  return std::make_unique<ExpanderFor<Reducer, false>>(query, std::move(share));
}

}  // namespace pt2calls
