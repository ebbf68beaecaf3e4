#pragma once

#include <functional>
#include <optional>
#include <set>

#include "filters/filter.h"
#include "filters/patterns.h"

namespace pt2calls {

// Keeps the outermost calls of some functions, with all that they call or tail-call.
class RootFilter final : public Filter {
 public:
  // Names such a call the same way whichever other calls are among the records.
  struct CallName {
    ThreadId thread{};
    PerfTime time;
    uint64_t insns = 0;
    uint64_t twins_before = 0;  // A log can have several calls that begin at one moment.

    friend auto operator<=>(const CallName&, const CallName&) = default;
  };
  struct Call {
    CallName name;
    uint64_t number = 0;  // In the order in which they begin.
    uint64_t length = 0;  // To the end of its last tail callee.
  };
  struct Choice {
    std::optional<std::set<CallName>> names;   // Absent for all.
    std::function<void(const Call&)> on_call;  // May be empty.
  };

  RootFilter(const std::vector<std::string>& roots, Choice choice, const TraceContext& context,
             RecordSink& next)
      : Filter(next),
        context_(context),
        choice_(std::move(choice)),
        is_root_(functions_matching(roots, context.code)) {}

 private:
  struct ThreadState {
    size_t depth = 0;              // Within the call.
    std::optional<CallName> name;  // Of this call, or the last.
    uint64_t number = 0;
    uint64_t start = 0;
    std::optional<uint64_t> left_at;  // If by a tail call, whose target may yet come.
    bool is_kept = false;
  };

  void take(const Record& record) override;
  void end() override;
  void end_call(ThreadState& thread, uint64_t reading) const;

  const TraceContext& context_;
  Choice choice_;
  Verdicts<FunctionId> is_root_;
  PerId<ThreadId, ThreadState> threads_;
  uint64_t calls_ = 0;
};

}  // namespace pt2calls
