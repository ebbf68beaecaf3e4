#include "calltree/look_ahead.h"

#include <utility>

#include "calltree/ambiguous_longjmps.h"
#include "calltree/expected_callers.h"

namespace pt2calls {
namespace {

class FactCollector {
 public:
  FactCollector(StackBuilder stacks, GapKind cause_of_holes)
      : stacks_(std::move(stacks)), cause_of_holes_(cause_of_holes) {
    stacks_.collect(fates_);
  }

  void take(const MergeStep& step) {
    const Transfer& given = step.transfers.front();
    stacks_.move_to(step.moment_of(given), step.position);
    const Transfer transfer = leave_retpolines(stacks_, given);
    if (transfer.kind == TransferKind::kReturn)
      notes().longjmps.weigh(stacks_, transfer, notes().start.has_value(), facts_);
    if (transfer.kind == TransferKind::kFork) inherit_notes();
    const std::optional<StartId> leaving = unseen_call_ended_by(transfer);
    const Verdict verdict = apply_rules(stacks_, transfer);
    if (leaving && verdict.kind == Verdict::Kind::kUnseenCall) {
      facts_.add_caller(*leaving, {transfer.to});
      return follow_unseen_call(transfer, *leaving);
    }
    learn_from(transfer, verdict);
    if (leaving && verdict.kind == Verdict::Kind::kSettled && !stacks_.frames().empty()) {
      const Frame& caller = stacks_.frames().back();
      facts_.set_bridge(*leaving, {.kept = KeptFrame{caller.function, caller.opened_at}});
    }
  }

  void learn_from(const Transfer& transfer, Verdict verdict) {
    switch (verdict.kind) {
      case Verdict::Kind::kSettled:
      case Verdict::Kind::kExcursion:
        break;
      case Verdict::Kind::kUnwound:
        notes().longjmps.note_unwinding(verdict.frame, facts_);
        break;
      case Verdict::Kind::kNewStack:
        notes() = {};
        break;
      case Verdict::Kind::kReturnedToUnseen:
      case Verdict::Kind::kJumpedToUnseen:
        note_caller({transfer.to, verdict.kind == Verdict::Kind::kReturnedToUnseen,
                     verdict.kind == Verdict::Kind::kJumpedToUnseen &&
                         transfer.kind != TransferKind::kStart});
        [[fallthrough]];
      case Verdict::Kind::kLeftUnseenFrame:
        notes().longjmps.clear();
        break;
      case Verdict::Kind::kUnknownStack:
      case Verdict::Kind::kStackSwitch:
      case Verdict::Kind::kEffect:
      case Verdict::Kind::kLongjmpAmongFibers:
        start_afresh(transfer.to, stacks_.position());
        break;
      case Verdict::Kind::kLeftGoroutine:
        notes() = {};
        stacks_.stack() = {};
        open_called_frame(stacks_, transfer);
        break;
      case Verdict::Kind::kAmbiguousLongjmp:
        notes().longjmps.add(stacks_, transfer, facts_);
        break;
      case Verdict::Kind::kGapBegan: {
        const std::optional<StartId> start = notes().is_inherited ? std::nullopt : notes().start;
        if (start) facts_.set_outermost_open_until(*start, stacks_.progress());
        notes() = {.before_gap = bridger_.note_frames(start, notes().callers, stacks_.frames(),
                                                      stacks_.progress())};
        stacks_.stack() = {};
        break;
      }
      case Verdict::Kind::kGapEnded: {
        const std::optional<GapBridger::NearSide> before = notes().before_gap;
        const StartId start = start_afresh(transfer.to, stacks_.thread().gap_position);
        if (before) bridger_.note_gap(*before, start);
        break;
      }
      case Verdict::Kind::kUnseenCall:
        follow_unseen_call(transfer,
                           facts_.add_start(stacks_.position(), transfer.to, stacks_.progress()));
        break;
      case Verdict::Kind::kResumedElsewhere:
        for (const Transfer& step : hole_before(stacks_, transfer, cause_of_holes_))
          learn_from(step, apply_rules(stacks_, step));
        break;
    }
  }

  LaterFacts take_facts(size_t threads) {
    for (uint32_t id = 0; id < threads; ++id) {
      stacks_.move_to({.thread = ThreadId{id}}, {});
      give_up_all_excursions(stacks_, false);
    }
    facts_.set_fates(std::move(fates_));
    bridger_.bridge_all(facts_, stacks_.code(), stacks_.facts());
    return std::move(facts_);
  }

 private:
  // A frame whose call was missed after missing code, and the start at which the join opens it.
  struct UnseenCall {
    StartId start{};
    ThreadProgress opened_at;
  };
  struct StackNotes {
    std::optional<StartId> start;  // The start whose callers the thread is revealing.
    size_t callers = 0;            // How many it has revealed.
    bool is_inherited = false;     // The start is that of the parent process.
    std::optional<GapBridger::NearSide> before_gap;
    AmbiguousLongjmps longjmps;
    absl::flat_hash_map<size_t, UnseenCall> unseen_calls;  // By the depth of their frames.
  };

  StackNotes& notes() { return notes_[stacks_.thread_id()]; }

  void inherit_notes() {
    const std::optional<ThreadId> parent = stacks_.identity().parent;
    if (!parent || stacks_.thread().phase != ThreadState::Phase::kUnseen) return;
    StackNotes inherited = notes_[*parent];
    inherited.before_gap.reset();
    inherited.unseen_calls.clear();
    inherited.is_inherited = true;
    if (stacks_.identity_of(*parent).pid != stacks_.identity().pid) notes() = std::move(inherited);
  }

  void follow_unseen_call(const Transfer& arrival, StartId start) {
    enter_unseen_call(stacks_, arrival, nullptr);
    notes().unseen_calls[stacks_.frames().size()] = {start, stacks_.progress()};
  }

  std::optional<StartId> unseen_call_ended_by(const Transfer& transfer) {
    const std::vector<Frame>& frames = stacks_.frames();
    if (transfer.kind != TransferKind::kReturn || frames.empty() ||
        !frames.back().has_unknown_caller)
      return std::nullopt;
    const auto call = notes().unseen_calls.extract(frames.size());
    if (!call || call.mapped().opened_at != frames.back().opened_at) return std::nullopt;
    return call.mapped().start;
  }

  StartId start_afresh(SiteId site, TracePosition lost_at) {
    const StartId start = facts_.add_start(lost_at, site, stacks_.progress());
    notes() = {.start = start};
    stacks_.stack() = {};
    enter_unseen(stacks_, frames_of(stacks_, site), ViaKind::kInferred);
    return start;
  }

  void note_caller(RevealedCaller caller) {
    StackNotes& own = notes();
    if (!own.start) return;
    // After a fork, parent and child reveal the same callers.
    if (own.callers++ != facts_.count_callers(*own.start)) return;
    facts_.set_outermost_open_until(*own.start, stacks_.progress());
    facts_.add_caller(*own.start, caller);
    stacks_.frames().front().opened_at = facts_.beginning_of(*own.start);
  }

  StackBuilder stacks_;
  GapKind cause_of_holes_;
  PerId<ThreadId, StackNotes> notes_;
  LaterFacts facts_;
  ExcursionFates fates_;
  GapBridger bridger_{facts_.pages()};
};

}  // namespace

LaterFacts look_ahead(StackBuilder stacks, Merger merger, const Transfer& transfer,
                      Verdict verdict) {
  FactCollector collector(std::move(stacks), merger.setting().cause_of_unmarked_holes);
  collector.learn_from(transfer, verdict);
  while (const MergeStep* step = merger.next()) {
    if (step->kind == MergeStep::Kind::kResidue) collector.take(*step);
  }
  return collector.take_facts(merger.setting().threads);
}

}  // namespace pt2calls
