#include "calltree/join.h"

#include <memory>
#include <utility>

#include "calltree/look_ahead.h"
#include "calltree/replay.h"

namespace pt2calls {
namespace {

class Join {
 public:
  Join(const JoinInput& input, const JoinOutput& output)
      : input_(input),
        output_(output),
        writer_(output.records),
        builder_output_{writer_, input.entered, gaps_, unexplained_},
        stacks_(input.code, input.facts, input.threads, builder_output_),
        replay_(writer_, output.records.sink_for_spans(), input.reports_kernel_visits),
        merger_(input.source, input.setting) {
    ends_.stops.resize(input.threads.size());
  }

  JoinResult run() {
    while (const MergeStep* step = merger_.next()) {
      while (const std::optional<FirstEnter> enter = merger_.take_first_enter())
        input_.entered.add(*enter);
      switch (step->kind) {
        case MergeStep::Kind::kReplayed:
          replay_.replay(*step);
          break;
        case MergeStep::Kind::kInterleaved:
          replay_.replay_interleaved(*step);
          break;
        case MergeStep::Kind::kFolded:
          pass_on_span(*step);
          break;
        case MergeStep::Kind::kResidue:
          take_residue(*step);
          break;
      }
    }
    close_all_stacks();
    writer_.flush();
    return {merger_.losses(), gaps_, unexplained_, std::move(ends_),
            merger_.take_kernel_instructions()};
  }

 private:
  void pass_on_span(const MergeStep& step) {
    if (!output_.on_span) return;
    writer_.flush();
    const Residue& residue = (*step.range)->residue;
    const SpanBounds& bounds = residue.spans[step.span.number];
    const Transfer& last = step.transfers.front();
    Moment start = step.moment_of(last);
    start.time = std::max(step.last_seen, last.time - bounds.ns);
    start.insns -= bounds.insns;
    SkippedSpan span{
        .id = step.span,
        .start = start,
        .end = step.moment_of(last),
        .first_transfer = bounds.begin,
        .transfers = bounds.end - bounds.begin,
        .note = residue.notes.of(step.span.number),
        .outline = residue.summary.outlines.of(step.span.number),
        .calls_of_range = residue.has_summary ? &residue.summary.longest_calls : nullptr};
    output_.on_span(span, *step.range);
  }

  void take_residue(const MergeStep& step) {
    const Moment moment = step.moment_of(step.transfers.front());
    stacks_.move_to(moment, step.position, step.is_thread_guessed);
    note_ends(step, moment);
    const Transfer transfer = leave_retpolines(stacks_, step.transfers.front());
    if (input_.has_checkpoints_at_stops &&
        (transfer.kind == TransferKind::kStop || transfer.kind == TransferKind::kInterrupt))
      stacks_.write_mark(RecordKind::kCheckpoint, transfer);
    if (input_.reports_kernel_visits) mark_kernel_entry(transfer, moment);
    answer(transfer, apply_rules(stacks_, transfer));
    if (input_.reports_kernel_visits) mark_kernel_return(transfer, moment);
    replay_.set_stack(moment.thread, stacks_.stack_number());
    if (!output_.on_residue || step.span.range == kNoRange) return;
    writer_.flush();
    output_.on_residue(step.span.range, moment);
  }

  bool is_in_user_space(SiteId site) {
    return site != kNoSite && !is_in_kernel(stacks_.site(site).address);
  }

  void mark_kernel_entry(const Transfer& stop, const Moment& moment) {
    if (stop.kind == TransferKind::kGap) ways_into_kernel_[moment.thread].reset();
    const bool is_system_call = stop.kind == TransferKind::kStop;
    if ((!is_system_call && stop.kind != TransferKind::kInterrupt) ||
        !is_in_user_space(is_system_call ? stop.from : stop.to))
      return;
    writer_.write({.moment = moment,
                   .call_site = stop.to,
                   .kind = RecordKind::kKernelEntry,
                   .via = ways_into_kernel_[moment.thread].emplace(way_into_kernel(stop))});
  }

  void mark_kernel_return(const Transfer& start, const Moment& moment) {
    if (start.kind != TransferKind::kStart || !is_in_user_space(start.to)) return;
    if (const std::optional<ViaKind> via = std::exchange(ways_into_kernel_[moment.thread], {}))
      writer_.write({.moment = moment, .kind = RecordKind::kKernelReturn, .via = *via});
  }

  void note_ends(const MergeStep& step, const Moment& moment) {
    const Transfer& transfer = step.transfers.front();
    FinalStop& stop = ends_.stops[index_of(moment.thread)];
    if (transfer.kind == TransferKind::kThreadExit) {
      stop.has_exited = true;
      stop.was_switched_out = moment.off_cpu_ns > stop.moment.off_cpu_ns;
    }
    if (transfer.kind > TransferKind::kGap) return;
    if (!step.is_kernel_visit) {
      ends_.first = std::min(ends_.first, moment.time);
      ends_.last = std::max(ends_.last, moment.time);
    }
    const bool is_system_call = transfer.kind == TransferKind::kStop;
    stop = {moment,
            is_system_call || transfer.kind == TransferKind::kInterrupt ? transfer.to : kNoSite,
            is_system_call, is_system_call && is_in_signal_return(stacks_)};
  }

  const LaterFacts& later_facts(const Transfer& transfer, Verdict verdict) {
    std::optional<LaterFacts>& facts = input_.later_facts;
    if (facts) return *facts;
    LaterFacts found;
    input_.source.look_ahead([&] {
      found = look_ahead(stacks_.silent_copy(), merger_.for_looking_ahead(), transfer, verdict);
    });
    return facts.emplace(std::move(found));
  }

  ViaKind way_into_unknown_stack(const Transfer& start) {
    if (start.kind != TransferKind::kStart || !stacks_.site(start.to).is_entry)
      return ViaKind::kInferred;
    if (input_.code.has_address_filter && is_way_in_by_call(stacks_, start.to))
      return ViaKind::kCall;
    // `simulate --start-at` begins a recording with a function's first instruction.
    return input_.setting.may_begin_with_call && stacks_.progress() == ThreadProgress{}
               ? ViaKind::kStart
               : ViaKind::kInferred;
  }

  void answer(const Transfer& transfer, Verdict verdict) {
    if (!verdict.is_question()) [[likely]]
      return;
    const LaterFactsOnDemand facts = [&]() -> auto& { return later_facts(transfer, verdict); };
    switch (verdict.kind) {
      case Verdict::Kind::kUnknownStack:
        return infer_stack(stacks_, facts(), transfer.to, stacks_.position(),
                           way_into_unknown_stack(transfer));
      case Verdict::Kind::kStackSwitch:
        return switch_stacks(stacks_, facts, transfer);
      case Verdict::Kind::kEffect:
        return switch_for_effect(stacks_, facts, transfer);
      case Verdict::Kind::kLeftGoroutine:
        park_goroutine(stacks_, transfer);
        return open_called_frame(stacks_, transfer);
      case Verdict::Kind::kLongjmpAmongFibers:
        choose_stack_for_longjmp(stacks_, facts, transfer);
        if (stacks_.frames().empty())
          return infer_stack(stacks_, facts(), transfer.to, stacks_.position());
        return answer(transfer, land_longjmp(stacks_, transfer));
      case Verdict::Kind::kAmbiguousLongjmp:
        return settle_longjmp(stacks_, transfer, facts().landing_of(stacks_.position()));
      case Verdict::Kind::kExcursion:
        return settle_excursion(stacks_, facts());
      case Verdict::Kind::kGapBegan:
        return close_frames_at_gap(stacks_, facts);
      case Verdict::Kind::kGapEnded:
        return open_frames_after_gap(stacks_, facts, transfer);
      case Verdict::Kind::kUnseenCall:
        return enter_unseen_call(stacks_, transfer, facts().start_after(stacks_.position()));
      case Verdict::Kind::kResumedElsewhere:
        // This is a gap and its end in one transfer, and looking ahead has to begin with both.
        facts();
        for (const Transfer& step :
             hole_before(stacks_, transfer, input_.setting.cause_of_unmarked_holes))
          answer(step, apply_rules(stacks_, step));
        return;
      default:
        return;
    }
  }

  // Threads that were still alive stay in their frames until the trace ends.
  void close_all_stacks() {
    merger_.count_present_absences();
    for (uint32_t index = 0; index < input_.threads.size(); ++index) {
      const Moment end = merger_.present_moment_of(ThreadId{index});
      replay_.cut_short(end);
      stacks_.move_to(end, stacks_.position());
      end_program(stacks_, ViaKind::kEnd);
    }
  }

  const JoinInput& input_;
  const JoinOutput& output_;
  RecordWriter writer_;
  GapCounts gaps_{};
  UnexplainedTransfers unexplained_;
  TraceEnds ends_;
  StackBuilder::Output builder_output_;
  StackBuilder stacks_;
  SpanReplay replay_;
  Merger merger_;
  PerId<ThreadId, std::optional<ViaKind>> ways_into_kernel_;
};

}  // namespace

JoinResult join(const JoinInput& input, const JoinOutput& output) {
  return std::make_unique<Join>(input, output)->run();
}

}  // namespace pt2calls
