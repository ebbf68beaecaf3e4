#include "views/profile.h"

#include <algorithm>
#include <string_view>
#include <tuple>

namespace pt2calls {

std::optional<FunctionId> Profile::row_in_focus(const Record& enter, const ThreadState& thread) {
  std::optional<FunctionId> caller;
  if (!thread.open.empty()) caller = thread.open.back().function;
  if (enter.via == Via::kJump && thread.jumper && thread.jumped_at == enter.moment.insns)
    caller = thread.jumper;
  if (!caller) return std::nullopt;
  if (focus_ == Focus::Kind::kCallers) return is_in_focus_[enter.function] ? caller : std::nullopt;
  return is_in_focus_[*caller] ? std::optional(enter.function) : std::nullopt;
}

void Profile::on_exit(const Record& record, const Cost& now, ThreadState& thread) {
  const OpenCall& call = thread.open.back();
  const Cost cost = now - call.start;
  if (call.row) {
    FunctionTotals& totals = functions_[*call.row];
    totals.function = *call.row;
    totals.has_run = true;
    totals.calls += call.is_counted ? 1 : 0;
    totals.missing_exits += record.via == Via::kUnwind || record.via == Via::kEnd ? 1 : 0;
    totals.self += cost - call.of_callees;
    if (--thread.open_calls_of[*call.row] == 0) totals.total += cost;
    const bool has_ended =
        record.via == Via::kReturn || record.via == Via::kJump || record.via == Via::kUnwind;
    if (call.is_counted && has_ended && !call.is_guess && !record.guess)
      totals.durations.add(cost.ns);
  }
  if (record.kind == RecordKind::kTailExit) {
    thread.jumper = record.function;
    thread.jumped_at = record.moment.insns;
  }
  thread.open.pop_back();
  if (!thread.open.empty()) {
    thread.open.back().of_callees += cost;
  } else if (record.via == Via::kEnd) {
    thread = {};
  }
}

void Profile::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    balance_.add(record);
    ThreadState& thread = threads_[record.moment.thread];
    const Cost now{record.moment.time.value, record.moment.insns, record.moment.off_cpu_ns};
    if (record.kind == RecordKind::kEnter) {
      const std::optional<FunctionId> row =
          focus_ == Focus::Kind::kAll ? record.function : row_in_focus(record, thread);
      thread.open.push_back(
          {now, {}, record.function, row, counts_as_call(record.via), record.guess});
      if (row) ++thread.open_calls_of[*row];
    } else if (record.is_exit()) {
      on_exit(record, now, thread);
    } else if (record.kind == RecordKind::kProbe) {
      ++probes_[record.call_site];
    }
  }
}

std::vector<const FunctionTotals*> Profile::rows() const {
  std::vector<const FunctionTotals*> rows;
  for (const FunctionTotals& row : functions_.values()) {
    if (row.has_run) rows.push_back(&row);
  }
  std::ranges::sort(rows, {}, [&](const FunctionTotals* row) {
    const Function& function = context_.code.functions[row->function];
    return std::tuple(~row->total.ns, ~row->total.insns, std::string_view(function.name),
                      function.module, function.entry);
  });
  return rows;
}

std::map<std::string, uint64_t> Profile::probes() const {
  std::map<std::string, uint64_t> counts;
  for (const auto& [site, count] : probes_) counts[context_.notes.probe_at(site)] += count;
  return counts;
}

}  // namespace pt2calls
