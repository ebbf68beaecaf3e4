#pragma once

#include <vector>

#include "analysis/paused_calls.h"
#include "filters/loader_filter.h"
#include "filters/overhead.h"
#include "filters/patterns.h"
#include "model/record.h"

namespace pt2calls {

// One call, with all its pieces if it was inlined.
struct TimedCall {
  Record enter;
  uint64_t ns = 0;
  uint64_t insns = 0;
  uint64_t idle_ns = 0;     // The part in which its thread waited, or bound a PLT stub.
  bool is_guess = false;    // Also set if the call contains a gap.
  bool has_ended = true;    // If false, the call was cut off and really took longer.
  bool is_trigger = false;  // `pt2calls record` has caught it.
  // The loader made it, or it is the thread's first call of the function.
  bool is_start_up = false;
};

// Times each call of some functions whose start was seen.
class CallTimer : public RecordSink {
 public:
  void consume(std::span<const Record> records) final;
  void finish() override;

 protected:
  CallTimer(const TraceContext& context, Verdicts<FunctionId> is_wanted)
      : context_(context), is_wanted_(std::move(is_wanted)) {}

  // Receives each timed call, in no particular order.
  virtual void take(const TimedCall& call) = 0;

  [[nodiscard]] const TraceContext& context() const { return context_; }

 private:
  struct OpenCall {
    // Holds the sum of earlier pieces minus this piece's start; on_exit() adds the end.
    TimedCall call;
    size_t depth = 0;
    uint64_t gaps_before = 0;
  };

  struct ThreadState {
    std::vector<OpenCall> open;
    PausedCalls<TimedCall> paused;
    PerId<FunctionId, uint8_t> has_called;
    LoaderPhase loader;
    OverheadClock clock;
    Moment last;  // The moment of the latest record, according to `clock`.
    size_t depth = 0;
    size_t resolver_depth = 0;  // The depth of the lazy resolver's frame, or zero if none is open.
    uint64_t idle_ns = 0;
    uint64_t gaps = 0;
  };

  [[nodiscard]] uint64_t idle_ns_between(const Moment& from, const Moment& until) const;
  void on_enter(const Record& enter, bool is_loaders, ThreadState& thread);
  void on_exit(const Record& exit, ThreadState& thread);

  const TraceContext& context_;
  Verdicts<FunctionId> is_wanted_;
  PerId<ThreadId, ThreadState> threads_;
};

}  // namespace pt2calls
