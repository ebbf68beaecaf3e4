#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/balance.h"
#include "analysis/histogram.h"
#include "analysis/open_call_counts.h"
#include "analysis/paused_calls.h"
#include "analysis/span_totals.h"
#include "filters/patterns.h"
#include "model/record.h"

namespace pt2calls {

struct Cost {
  uint64_t ns = 0;
  uint64_t insns = 0;
  uint64_t off_cpu_ns = 0;

  Cost& operator+=(const Cost& more) {
    ns += more.ns;
    insns += more.insns;
    off_cpu_ns += more.off_cpu_ns;
    return *this;
  }
  friend Cost operator-(const Cost& a, const Cost& b) {
    return {a.ns - b.ns, a.insns - b.insns, a.off_cpu_ns - b.off_cpu_ns};
  }
};

struct FunctionTotals {
  FunctionId function{};
  bool has_run = false;
  bool has_guess = false;  // A gap or a guess touches one of its frames, and so all these figures.
  uint64_t calls = 0;
  uint64_t tail_exits = 0;
  uint64_t missing_exits = 0;  // Frames that were unwound, or open at the end.
  Cost total;                  // Of its outermost calls, so that recursion counts once.
  Cost self;
  Histogram durations;  // Of the calls whose start and end were both seen.
};

// Which calls a profile counts, and in whose row.
struct Focus {
  enum class Kind : uint8_t {
    kAll,
    kCallers,  // The calls of `functions`, each in its caller's row.
    kCallees,  // The calls that `functions` made.
  };
  Kind kind = Kind::kAll;
  std::vector<std::string> functions;
};

// Adds up the calls and costs of each function.
class Profile final : public RecordSink, private SpanAnalysis {
 public:
  Profile(const TraceContext& context, const Focus& focus)
      : context_(context),
        focus_(focus.kind),
        is_in_focus_(functions_matching(focus.functions, context.code)) {}

  void consume(std::span<const Record> records) override;
  void finish() override;
  SpanAnalysis* span_analysis() override { return focus_ == Focus::Kind::kAll ? this : nullptr; }

  // The most expensive function comes first.
  [[nodiscard]] std::vector<const FunctionTotals*> rows() const;
  // How often each probe was hit, by name.
  [[nodiscard]] std::map<std::string, uint64_t> probes() const;
  [[nodiscard]] const Balance& balance() const { return balance_; }

 private:
  using Paused =
      PausedCalls<std::pair<FunctionId, uint64_t>>;  // Each with its row and its time so far.

  struct OpenCall {
    Cost start;
    Cost of_callees;
    FunctionId function{};
    FunctionId row{};
    bool has_row = false;
    bool is_counted = false;
    bool is_guess = false;  // Also set if the call began in a gap.
    bool spans_gap = false;
    Paused::Slot* pause = nullptr;  // If it is a piece of an inlined call that counts.
    uint64_t earlier_pieces_ns = 0;
  };
  struct ThreadState {
    std::vector<OpenCall> open;
    OpenCallCounts open_calls;
    Paused paused;
    bool has_had_gap = false;
    std::optional<FunctionId> jumper;  // The function of the last tail-exit,
    uint64_t jumped_at = 0;            // and its instruction count.
  };

  std::unique_ptr<SpanSummarizer> make_summarizer(unsigned workers) override {
    return span_totals_.make_summarizer(workers);
  }
  void take_span(SpanId id, const Moment& end, std::string_view note) override;

  std::optional<FunctionId> row_in_focus(const Record& enter, const ThreadState& thread);
  void on_enter(const Record& record, ThreadState& thread);
  void on_exit(const Record& record, ThreadState& thread);
  void on_inlined_enter(const Record& record, ThreadState& thread);
  void end_paused_calls(ThreadState& thread);

  const TraceContext& context_;
  Focus::Kind focus_;
  Verdicts<FunctionId> is_in_focus_;
  Balance balance_;
  PerId<ThreadId, ThreadState> threads_;
  OpenCallCounts::Allowance allowance_;
  PerId<FunctionId, FunctionTotals> functions_;
  SpanTotals span_totals_;
  std::map<SiteId, uint64_t> probes_;
  // Durations are added to the histograms in a separate loop, so that the cache misses overlap.
  std::vector<std::pair<FunctionId, uint64_t>> durations_;
};

}  // namespace pt2calls
