#pragma once

#include <vector>

#include "model/record.h"
#include "views/balance.h"

namespace pt2calls {

struct Cost {
  uint64_t ns = 0;
  uint64_t insns = 0;

  Cost& operator+=(const Cost& more) {
    ns += more.ns;
    insns += more.insns;
    return *this;
  }
  friend Cost operator-(const Cost& a, const Cost& b) { return {a.ns - b.ns, a.insns - b.insns}; }
};

struct FunctionTotals {
  FunctionId function{};
  bool has_run = false;
  uint64_t calls = 0;
  uint64_t missing_exits = 0;  // Frames that were unwound, or open at the end.
  Cost total;                  // Of its outermost calls, so that recursion counts once.
  Cost self;
};

// Adds up the calls and costs of each function.
class Profile final : public RecordSink {
 public:
  explicit Profile(const TraceContext& context) : context_(context), balance_(context) {}

  void consume(std::span<const Record> records) override;
  void finish() override {}

  // The dearest first.
  [[nodiscard]] std::vector<FunctionTotals> rows() const;
  [[nodiscard]] const Balance& balance() const { return balance_; }

 private:
  struct OpenCall {
    Cost start;
    Cost of_callees;
    bool is_counted = false;
  };
  struct ThreadState {
    std::vector<OpenCall> open;
    PerId<FunctionId, uint32_t> open_calls_of;
  };

  const TraceContext& context_;
  Balance balance_;
  PerId<ThreadId, ThreadState> threads_;
  PerId<FunctionId, FunctionTotals> functions_;
};

}  // namespace pt2calls
