#include "calltree/look_ahead.h"

#include <utility>

#include "calltree/ambiguous_longjmps.h"

namespace pt2calls {
namespace {

class FactCollector {
 public:
  explicit FactCollector(StackBuilder stacks) : stacks_(std::move(stacks)) {}

  void take(const MergeStep& step) {
    const Transfer& given = step.transfers.front();
    stacks_.move_to(step.moment_of(given), step.position);
    const Transfer transfer = leave_retpolines(stacks_, given);
    if (transfer.kind == TransferKind::kReturn)
      notes().longjmps.weigh(stacks_, transfer, notes().start.has_value(), facts_);
    if (transfer.kind == TransferKind::kFork) inherit_notes();
    learn_from(transfer, apply_rules(stacks_, transfer));
  }

  void learn_from(const Transfer& transfer, Verdict verdict) {
    switch (verdict.kind) {
      case Verdict::Kind::kSettled:
        break;
      case Verdict::Kind::kUnwound:
        notes().longjmps.note_unwinding(verdict.frame, facts_);
        break;
      case Verdict::Kind::kNewStack:
        notes() = {};
        break;
      case Verdict::Kind::kReturnedToUnseen:
      case Verdict::Kind::kJumpedToUnseen:
        note_caller({transfer.to, verdict.kind == Verdict::Kind::kReturnedToUnseen});
        [[fallthrough]];
      case Verdict::Kind::kLeftUnseenFrame:
        notes().longjmps.clear();
        break;
      case Verdict::Kind::kUnknownStack:
      case Verdict::Kind::kStackSwitch:
      case Verdict::Kind::kLongjmpAmongFibers:
        start_afresh(transfer.to, stacks_.position());
        break;
      case Verdict::Kind::kAmbiguousLongjmp:
        notes().longjmps.add(stacks_, transfer, facts_);
        break;
      case Verdict::Kind::kGapBegan:
        stacks_.stack() = {};
        notes() = {.start_before_gap = notes().start};
        break;
      case Verdict::Kind::kGapEnded:
        if (const std::optional<size_t> before = notes().start_before_gap)
          facts_.starts[*before].after_next_gap = facts_.starts.size();
        start_afresh(transfer.to, stacks_.thread().gap_position);
        break;
      case Verdict::Kind::kResumedElsewhere:
        learn_from(transfer, on_gap(stacks_, GapKind::kMismatch));
        learn_from(transfer, apply_rules(stacks_, transfer));
        break;
    }
  }

  LaterFacts take_facts() { return std::move(facts_); }

 private:
  struct StackNotes {
    std::optional<size_t> start;  // The one whose callers the thread is revealing.
    size_t callers = 0;           // How many it has revealed.
    std::optional<size_t> start_before_gap;
    AmbiguousLongjmps longjmps;
  };

  StackNotes& notes() { return notes_[stacks_.thread_id()]; }

  void inherit_notes() {
    const std::optional<ThreadId> parent = stacks_.identity().parent;
    if (!parent || stacks_.thread().phase != ThreadState::Phase::kUnseen) return;
    StackNotes inherited = notes_[*parent];
    inherited.start_before_gap.reset();
    if (stacks_.identity_of(*parent).pid != stacks_.identity().pid) notes() = std::move(inherited);
  }

  void start_afresh(SiteId site, TracePosition lost_at) {
    notes() = {.start = facts_.starts.size()};
    facts_.starts_by_loss[lost_at] = facts_.starts.size();
    stacks_.stack() = {};
    enter_unseen(stacks_, frames_of(stacks_, facts_.starts.emplace_back(UnknownStackStart{site})),
                 ViaKind::kInferred);
  }

  void note_caller(RevealedCaller caller) {
    StackNotes& own = notes();
    if (!own.start) return;
    // After a fork, parent and child reveal the same callers.
    std::vector<RevealedCaller>& callers = facts_.starts[*own.start].callers;
    if (own.callers++ == callers.size()) callers.push_back(caller);
  }

  StackBuilder stacks_;
  PerId<ThreadId, StackNotes> notes_;
  LaterFacts facts_;
};

}  // namespace

LaterFacts look_ahead(StackBuilder stacks, Merger merger, const Transfer& transfer,
                      Verdict verdict) {
  FactCollector collector(std::move(stacks));
  collector.learn_from(transfer, verdict);
  while (const MergeStep* step = merger.next()) {
    if (step->kind == MergeStep::Kind::kResidue) collector.take(*step);
  }
  return collector.take_facts();
}

}  // namespace pt2calls
