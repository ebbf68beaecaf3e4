#include "pipeline/replay_plan.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "analysis/longest_calls.h"
#include "filters/frame_filter.h"
#include "filters/slowest_calls.h"
#include "filters/trampoline_filter.h"
#include "filters/window_filter.h"

namespace pt2calls {
namespace {

Record skipped_code(const Moment& moment) {
  return {.moment = moment, .kind = RecordKind::kSkipped};
}

Record made_up_enter(FunctionId function, const Moment& moment) {
  return {.moment = moment, .function = function};
}

Record made_up_exit(FunctionId function, const Moment& moment) {
  return {
      .moment = moment, .function = function, .kind = RecordKind::kExit, .via = ViaKind::kReturn};
}

bool is_renamed_between(const Thread& thread, PerfTime from, PerfTime until) {
  const auto next = std::ranges::lower_bound(thread.names, from, {}, &Thread::Name::since);
  return next != thread.names.end() && next->since <= until;
}

void send(RecordSink& sink, const Record& record) { sink.consume({&record, 1}); }

// Stands at the end of the filters, and notes whether they let any skipped code through.
struct SkippedCodeWatcher final : RecordSink {
  bool has_seen_some = false;

  void consume(std::span<const Record> records) override {
    if (std::ranges::count(records, RecordKind::kSkipped, &Record::kind) > 0) has_seen_some = true;
  }
  void finish() override {}
};

bool is_hidden_stub(const Function& function, const RecordSelection& selection) {
  return selection.hides_plt && function.role == Role::kPltStub;
}

std::function<bool(FunctionId)> root_test(const RecordSelection& selection,
                                          const CodeTables& code) {
  return [roots = Patterns(selection.roots), &selection, &code](FunctionId id) {
    const Function& function = code.functions[id];
    return !is_hidden_stub(function, selection) && roots.match_function(function);
  };
}

}  // namespace

ReplayPlan::ReplayPlan(const RecordSelection& selection, const TraceContext& context,
                       PerfTime origin, bool hides_trampolines, bool marks_overhead)
    : selection_(selection),
      context_(context),
      origin_(origin),
      hides_trampolines_(hides_trampolines),
      marks_overhead_(marks_overhead),
      is_root_(root_test(selection, context.code)),
      is_shown_(frame_test(selection, context)) {
  if (!selection.period) return;
  from_ = origin + selection.period->from;
  if (selection.period->to) until_ = origin + *selection.period->to;
}

std::unique_ptr<SpanSummarizer> ReplayPlan::make_summarizer() const {
  if (selection_.roots.empty() && !chooses_functions(selection_)) return nullptr;
  return make_longest_call_finder(
      [this, is_root = root_test(selection_, context_.code),
       is_shown = frame_test(selection_, context_)](FunctionId id) {
        // The join may yet rename a function with no symbol, so a worker cannot judge its name.
        return !context_.code.functions[id].has_symbol || is_root(id) ||
               (chooses_functions(selection_) && is_shown(id));
      },
      context_.has_time);
}

bool ReplayPlan::wants(RangeId range, const Residue& residue) const {
  if (residue.transfers.empty()) return false;
  const auto [first, last] = std::ranges::minmax(residue.transfers, {}, &Transfer::time);
  if (last.time < from_ || first.time > until_) return false;
  if (std::ranges::none_of(residue.parts, [&](const Part& part) {
        return has_chosen_ids(selection_, context_.thread(part.thread)) &&
               (!selection_.call || selection_.call->thread == part.thread);
      }))
    return false;
  if (!chosen_ || chosen_->contains(range)) return true;
  // The period may begin or end in the middle of a span, and a thread may be renamed there.
  if (first.time < from_ || last.time > until_) return true;
  return !selection_.comms.empty() &&
         std::ranges::any_of(residue.parts,
                             [&, from = first.time, to = last.time](const Part& part) {
                               return is_renamed_between(context_.thread(part.thread), from, to);
                             });
}

// The hooks may be empty. They are given the sink that the join writes to.
void ReplayPlan::walk_into(const Walk& walk, RecordSink& filters, const SpanHook& on_span,
                           const ResidueHook& on_residue) const {
  TrampolineFilter without_trampolines(context_.code, marks_overhead_, filters);
  RecordSink& head = hides_trampolines_ ? without_trampolines : filters;
  JoinOutput output{head};
  output.on_span = [&](SpanId span, const Moment& end, std::string_view note) {
    if (on_span) on_span(span.range, end, note, head);
    // Frames that are open when the period begins are entered with the thread's last instruction
    // count before it, so the filters need to see that count.
    if (end.time < from_) send(head, skipped_code(end));
  };
  if (on_residue) {
    output.on_residue = [&](RangeId range, const Moment& moment) {
      on_residue(range, moment, head);
    };
  }
  walk([this](RangeId range, const Residue& residue) { return wants(range, residue); }, output);
  head.finish();
}

void ReplayPlan::read(const Walk& walk, RecordSink& filters) const { walk_into(walk, filters, {}); }

void ReplayPlan::send_longest_root_call(std::string_view note, const Moment& end,
                                        RecordSink& filters) {
  std::vector<LongestCall> calls = longest_calls_in(note);
  std::erase_if(calls, [&](const LongestCall& call) { return !is_root_[call.function]; });
  if (calls.empty()) return;
  const LongestCall call = std::ranges::max(calls, {}, [&](const LongestCall& one) {
    return std::pair(context_.has_time ? one.ns : one.insns, one.insns_ago);
  });
  Moment moment = end;
  moment.time = end.time - call.ns_ago;
  moment.insns = end.insns - call.insns_ago;
  send(filters, made_up_enter(call.function, moment));
  moment.time = moment.time + call.ns;
  moment.insns += call.insns;
  send(filters, made_up_exit(call.function, moment));
}

// The slowest calls all lie in the residue, or in the spans whose own longest calls are the
// slowest. So one walk finds those spans, and a second replays them and ranks the calls themselves.
RootFilter::Choice ReplayPlan::choose_slowest_calls(const Walk& walk) {
  std::set<RangeId> ranges;
  chosen_.emplace();
  SlowestCalls spans(selection_, context_, origin_);
  walk_into(walk, spans.filters(),
            [&](RangeId range, const Moment& end, std::string_view note, RecordSink& filters) {
              if (!hides_trampolines_) {
                spans.set_present_range(range);
                send_longest_root_call(note, end, filters);
                spans.set_present_range(kNoRange);
              } else if (std::ranges::any_of(longest_calls_in(note), [&](const LongestCall& call) {
                           return is_root_[call.function];
                         })) {
                // A span's longest call may be one that a trampoline made, and so be hidden.
                ranges.insert(range);
              }
            });
  ranges.merge(spans.ranges());
  chosen_ = std::move(ranges);
  SlowestCalls calls(selection_, context_, origin_);
  walk_into(walk, calls.filters(), {});
  return calls.choice();
}

// Sends up to three records of skipped code: one in the span's caller, one inside a root, and one
// inside a function that the filters show. The real calls can only be deeper, so they are no more
// likely to show.
void ReplayPlan::send_sample_of_span(std::string_view note, const Moment& end,
                                     RecordSink& filters) {
  const std::vector<LongestCall> calls = longest_calls_in(note);
  std::vector<Record> records{skipped_code(end)};
  std::vector<FunctionId> open;
  for (Verdicts<FunctionId>* test : {&is_root_, &is_shown_}) {
    const auto found = std::ranges::find_if(calls, [&](const LongestCall& call) {
      return !is_hidden_stub(context_.code.functions[call.function], selection_) &&
             (*test)[call.function];
    });
    if (found == calls.end()) continue;
    records.push_back(made_up_enter(open.emplace_back(found->function), end));
    records.push_back(skipped_code(end));
  }
  for (; !open.empty(); open.pop_back()) records.push_back(made_up_exit(open.back(), end));
  filters.consume(records);
}

// Each span has at least one call, so a thread's last `calls` spans are enough.
void ReplayPlan::choose_last_ranges(const Walk& walk, size_t calls) {
  PerId<ThreadId, std::deque<RangeId>> of_last_spans;
  NoSink nowhere;
  chosen_.emplace();
  walk_into(walk, nowhere, [&](RangeId range, const Moment& end, std::string_view, RecordSink&) {
    std::deque<RangeId>& ranges = of_last_spans[end.thread];
    ranges.push_back(range);
    if (ranges.size() > calls) ranges.pop_front();
  });
  for (const std::deque<RangeId>& ranges : of_last_spans.values())
    chosen_->insert(ranges.begin(), ranges.end());
}

void ReplayPlan::choose_ranges_that_show(const Walk& walk, const RootFilter::Choice& roots) {
  std::set<RangeId> ranges =
      std::exchange(chosen_, std::set<RangeId>{}).value_or(std::set<RangeId>{});
  SkippedCodeWatcher watcher;
  FilterChain chain(watcher);
  chain.prepend_frame_filter(selection_, context_);
  chain.prepend_up_to_roots(selection_, context_, origin_, roots);
  chain.prepend_frame_makers(selection_, context_);
  // A call that begins in a span also ends there.
  bool is_past_call = !selection_.call;
  const auto note_if_shown = [&](RangeId range) {
    if (std::exchange(watcher.has_seen_some, false)) ranges.insert(range);
  };
  walk_into(
      walk, chain.head(),
      [&](RangeId range, const Moment& end, std::string_view note, RecordSink& filters) {
        if (!is_past_call && end.thread == selection_.call->thread) {
          is_past_call = end.insns >= selection_.call->position;
          if (is_past_call) ranges.insert(range);
        }
        send_sample_of_span(note, end, filters);
        note_if_shown(range);
      },
      [&](RangeId range, const Moment& moment, RecordSink& filters) {
        if (moment.time < from_) return;
        send(filters, skipped_code(moment));
        note_if_shown(range);
      });
  chosen_ = std::move(ranges);
}

}  // namespace pt2calls
