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
  uint64_t idle_ns = 0;      // The part in which its thread waited, or bound a PLT stub.
  bool is_guess = false;     // Or a gap lies in it.
  bool has_ended = true;     // Otherwise it took longer than this.
  bool is_trigger = false;   // `pt2calls record` has caught it.
  bool is_start_up = false;  // It is the loader's, or its thread's first of the function.
};

// Times each call of some functions whose start was seen.
class CallTimer : public RecordSink {
 public:
  void consume(std::span<const Record> records) final;
  void finish() override;

 protected:
  CallTimer(const TraceContext& context, Verdicts<FunctionId> is_wanted)
      : context_(context), is_wanted_(std::move(is_wanted)) {}

  // In no set order.
  virtual void take(const TimedCall& call) = 0;

  [[nodiscard]] const TraceContext& context() const { return context_; }

 private:
  struct OpenCall {
    TimedCall call;  // With its earlier pieces, less the readings at the start of this one.
    size_t depth = 0;
    uint64_t gaps_before = 0;
  };

  struct ThreadState {
    std::vector<OpenCall> open;
    PausedCalls<TimedCall> paused;
    PerId<FunctionId, uint8_t> has_called;
    LoaderPhase loader;
    OverheadClock clock;
    Moment last;  // By that clock.
    size_t depth = 0;
    size_t resolver_depth = 0;  // Zero if it is not binding a stub.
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
