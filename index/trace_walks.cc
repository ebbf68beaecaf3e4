#include "index/trace_walks.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <utility>

namespace pt2calls {

MergeSetting TraceWalks::merge_setting() const {
  const Recording& recording = decoding_.recording;
  const bool has_timed_lives = recording.config.clock && recording.sideband_has_time;
  const bool has_trigger = std::ranges::count(recording.timeline.life_events(),
                                              TransferKind::kTrigger, &LifeEvent::kind) > 0;
  return {.threads = recording.timeline.threads().size(),
          .life_events =
              has_timed_lives ? recording.timeline.life_events() : std::span<const LifeEvent>{},
          .has_timed_lives = has_timed_lives,
          .has_execs_as_life_events = has_timed_lives && !recording.config.filter.empty(),
          .traces_user_space = recording.config.includes_user_space,
          .cause_of_unmarked_holes = recording.config.cause_of_unmarked_holes,
          .off_cpu_totals_at = std::bind_front(&Recording::off_cpu_totals_at, &recording),
          .until = until_,
          .takes_spans_whole = takes_spans_whole_,
          .may_begin_with_call = recording.provenance.simulated && !seeks_,
          .trigger_site = has_trigger ? decoding_.symbolizer.trigger_site() : kNoSite};
}

JoinResult TraceWalks::join(ReplayChoice replay, EnteredFunctions& entered,
                            const JoinOutput& output) {
  absl::Cleanup on_throw = [this] { workers_.stop(); };
  if (indexed_ != nullptr && !later_facts_) {
    if (const std::optional<std::string> packed = indexed_->get(indexed_->id_of_later_facts()))
      later_facts_ = LaterFacts::unpacked(*packed);
  }
  workers_.begin_walk(std::move(replay));
  JoinResult result =
      pt2calls::join({.source = workers_,
                      .setting = merge_setting(),
                      .code = decoding_.symbolizer.tables(),
                      .facts = decoding_.symbolizer,
                      .threads = decoding_.recording.timeline.threads(),
                      .entered = entered,
                      .later_facts = later_facts_,
                      .has_checkpoints_at_stops = !decoding_.options.checkpoints.empty(),
                      .reports_kernel_visits = decoding_.options.reports_kernel_visits},
                     output);
  workers_.end_walk();
  std::move(on_throw).Cancel();
  return result;
}

void TraceWalks::merge(ReplayChoice replay, const std::function<bool(const MergeStep&)>& take) {
  absl::Cleanup on_throw = [this] { workers_.stop(); };
  workers_.begin_walk(std::move(replay));
  Merger merger(workers_, merge_setting());
  const auto take_one_thread_at_a_time = [&](const MergeStep& step) {
    if (step.kind != MergeStep::Kind::kInterleaved) return take(step);
    return std::ranges::all_of(step.interleaved, [&](const SpanTransfer& one) {
      MergeStep own{
          .kind = MergeStep::Kind::kReplayed, .transfers = {one.transfer, 1}, .base = *one.base};
      own.base.time = step.base.time;
      return take(own);
    });
  };
  const MergeStep* step = merger.next();
  while (step != nullptr && take_one_thread_at_a_time(*step)) step = merger.next();
  workers_.end_walk();
  std::move(on_throw).Cancel();
}

}  // namespace pt2calls
