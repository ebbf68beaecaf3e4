#pragma once

#include <array>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <queue>
#include <span>
#include <tuple>
#include <vector>

#include "calltree/range_source.h"
#include "calltree/tournament.h"
#include "calltree/trace_position.h"
#include "model/span_analysis.h"

namespace pt2calls {

// What the merger needs to know of a recording, beside its trace.
struct MergeSetting {
  size_t threads = 0;
  std::span<const LifeEvent> life_events;  // In time order.
  // If this is false, a thread that has its own stream exits when that stream ends.
  bool has_timed_lives = false;
  bool has_execs_as_life_events = false;
  bool traces_user_space = true;
  GapKind cause_of_unmarked_holes = GapKind::kPaused;
  // Returns each thread's total off-CPU time up to a given time. The function may be empty.
  std::function<std::vector<uint64_t>(PerfTime)> off_cpu_totals_at;
  PerfTime until = PerfTime::max();  // Merging stops before the first step after this.
  // If set, a replayed span comes all at once, at the time of its end. That is faster, and each
  // thread by itself is still in time order.
  bool takes_spans_whole = false;
  // If set, a thread whose trace begins at a function's entry has just called that function.
  bool may_begin_with_call = false;
  SiteId trigger_site = kNoSite;  // The site to give to life events of kind kTrigger.
};

// The next thing that a thread does.
struct MergeStep {
  enum class Kind : uint8_t {
    kResidue,      // One transfer for the stack rules.
    kFolded,       // A whole span, as its one transfer of kind kFolded.
    kReplayed,     // Some of the transfers of a span.
    kInterleaved,  // Transfers from several threads' spans. Only the time of `base` is valid.
  };

  Kind kind = Kind::kResidue;
  std::span<const Transfer> transfers;
  std::span<const SpanTransfer> interleaved;
  // The thread, its CPU and its off-CPU time. The transfers' instruction counts are relative to
  // this moment. Earlier times are raised to it, because the clocks of two CPUs can differ a
  // little.
  Moment base;
  uint32_t epoch = 0;  // This and the next three are set only in steps of kind kResidue.
  bool is_thread_guessed = false;
  bool is_kernel_visit = false;  // It is the kernel's, in a trace that has user space too.
  TracePosition position;
  SpanId span;  // The range is set in every step that comes from the trace, not only in spans.
  // These two are set only in steps of kind kFolded.
  const RangeSource::Range* range = nullptr;
  PerfTime last_seen;  // The time of the thread's last step.

  [[nodiscard]] Moment moment_of(const Transfer& transfer) const {
    return {std::max(base.time, transfer.time), base.insns + transfer.insns, base.off_cpu_ns,
            base.thread, base.cpu};
  }
};

// Puts the streams, and the events in the lives of threads, in time order. A thread does one part
// at a time even if the time stamps say otherwise, so nothing ever comes between a span's calls and
// their returns. A copy goes on from the same place.
class Merger {
 public:
  Merger(RangeSource& source, MergeSetting setting);

  // Null at the end. The step lasts until the next call.
  const MergeStep* next();
  // Returns the next FirstEnter that is not later than the last step. Call it until there is none.
  // entered_functions.h says what they are needed for.
  std::optional<FirstEnter> take_first_enter() {
    if (first_enters_.empty() || first_enters_.top().enter.order > order_) return std::nullopt;
    const FirstEnter enter = first_enters_.top().enter;
    first_enters_.pop();
    return enter;
  }

  // A copy that goes on to the end of the trace, and replays no span.
  [[nodiscard]] Merger for_looking_ahead() const;

  // Brings each thread's off-CPU total up to now, which matters for threads that are still switched
  // out.
  void count_present_absences();
  [[nodiscard]] Moment present_moment_of(ThreadId thread) const {
    Moment moment = threads_[index_of(thread)].last;
    moment.time = now_;
    return moment;
  }
  [[nodiscard]] const MergeSetting& setting() const { return setting_; }
  [[nodiscard]] const Losses& losses() const { return losses_; }
  KernelInstructions take_kernel_instructions() { return std::move(kernel_instructions_); }

 private:
  static constexpr uint32_t kNoStream = std::numeric_limits<uint32_t>::max();

  struct Cursor {
    RangeSource::Range range;
    RangeId next_range{};
    uint32_t part = 0;
    uint32_t item = 0;  // In the residue.
    uint32_t span = 0;
    // The part of the replayed span that is in memory and still to come, and the index in its range
    // at which that part ends.
    std::span<const Transfer> rest;
    uint32_t rest_end = 0;
    uint32_t positions = 0;
    bool is_in_part = false;
    Moment base;  // Of the present part.

    [[nodiscard]] RangeId range_id() const { return RangeId{index_of(next_range) - 1}; }
  };
  struct ThreadState {
    Moment last;
    std::optional<uint32_t> execs;
    uint32_t stream = kNoStream;  // The stream that holds the thread's current part.
    // What has to wait for the end of that part.
    std::vector<uint32_t> waiting_streams;
    std::vector<size_t> waiting_life_events;
  };
  struct Event {
    ThreadId thread{};
    Transfer transfer;
    TracePosition position;
  };
  struct QueuedFirstEnter {
    FirstEnter enter;
    TracePosition place;

    friend bool operator>(const QueuedFirstEnter& a, const QueuedFirstEnter& b) {
      return std::tie(a.enter.order, a.place) > std::tie(b.enter.order, b.place);
    }
  };

  bool find_next_part(uint32_t stream);
  [[nodiscard]] bool is_at_replayed_span(const Cursor& cursor) const;
  std::span<const Transfer> rest_of_span(Cursor& cursor);
  const Transfer& next_transfer_of(Cursor& cursor);
  uint64_t next_order_of(Cursor& cursor);
  // At a tie with another stream, running code keeps its turn, but code that has stopped does not.
  static bool yields_at_tie(const Transfer& transfer) {
    return transfer.kind == TransferKind::kStart;
  }
  [[nodiscard]] bool is_within_turn(const Transfer& transfer, uint64_t untimed_order) const;
  [[nodiscard]] uint64_t last_order_before_event() const;

  void begin_turn();
  bool begin_part(uint32_t stream);
  void take_step(Cursor& cursor);
  void take_replayed_step(Cursor& cursor);
  [[nodiscard]] bool is_worth_interleaving(const Cursor& cursor) const;
  void interleave();
  void end_turn_or_go_on();
  void end_part(uint32_t stream);
  void queue_life_event(size_t index);
  const MergeStep* take_event();

  RangeSource* source_;
  MergeSetting setting_;
  bool replays_ = true;
  std::vector<Cursor> cursors_;
  std::vector<ThreadState> threads_;
  Tournament heads_;  // The streams that wait for a turn.
  size_t next_life_event_ = 0;
  std::deque<Event> events_;
  std::priority_queue<QueuedFirstEnter, std::vector<QueuedFirstEnter>, std::greater<>>
      first_enters_;

  // A stream keeps its turn until its part ends or its next step would be later than `limit_`.
  uint32_t turn_ = kNoStream;
  uint32_t due_ = kNoStream;  // The stream whose turn is next, if interleave() has chosen one.
  uint64_t limit_ = 0;
  bool has_stepped_ = false;  // In this turn.

  PerfTime now_;
  uint64_t order_ = 0;  // Of the last step.
  MergeStep step_;
  std::array<SpanTransfer, 256> interleaved_;
  Transfer event_;
  Losses losses_;
  KernelInstructions kernel_instructions_;
};

}  // namespace pt2calls
