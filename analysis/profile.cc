#include "analysis/profile.h"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "base/packed_values.h"

namespace pt2calls {

namespace {

Cost cost_until(const Moment& moment) {
  return {moment.time.value, moment.insns, moment.off_cpu_ns};
}

}  // namespace

[[gnu::noinline]] std::optional<FunctionId> Profile::row_in_focus(const Record& enter,
                                                                  const ThreadState& thread) {
  std::optional<FunctionId> caller;
  if (!thread.open.empty() && !enter.has_unknown_caller) caller = thread.open.back().function;
  if (enter.via == ViaKind::kJump && thread.jumper && thread.jumped_at == enter.moment.insns)
    caller = thread.jumper;
  if (!caller) return std::nullopt;
  if (focus_ == Focus::Kind::kCallers) return is_in_focus_[enter.function] ? caller : std::nullopt;
  return is_in_focus_[*caller] ? std::optional(enter.function) : std::nullopt;
}

inline void Profile::on_enter(const Record& record, ThreadState& thread) {
  FunctionId row = record.function;
  bool has_row = true;
  if (focus_ != Focus::Kind::kAll) [[unlikely]] {
    const std::optional<FunctionId> chosen = row_in_focus(record, thread);
    has_row = chosen.has_value();
    row = chosen.value_or(row);
  }
  // Filled in place: copying it from the stack would stall the processor.
  OpenCall& call = thread.open.emplace_back();
  call.start = cost_until(record.moment);
  call.function = record.function;
  call.row = row;
  call.has_row = has_row;
  call.is_counted = counts_as_call(record.via);
  call.is_guess = record.begins_as_guess(thread.has_had_gap);
  if (!has_row) return;
  thread.open_calls.open(row, allowance_);
  if (record.via == ViaKind::kInline || context_.is_later_piece(record))
    on_inlined_enter(record, thread);
}

void Profile::on_inlined_enter(const Record& record, ThreadState& thread) {
  OpenCall& call = thread.open.back();
  Paused::Slot& earlier = thread.paused.at(record.call_site, thread.open.size());
  if (call.is_counted || earlier) call.pause = &earlier;
  if (!earlier) return;
  if (call.is_counted) {
    functions_[earlier->first].durations.add(earlier->second);
  } else {
    call.earlier_pieces_ns = earlier->second;
  }
  earlier.reset();
}

void Profile::end_paused_calls(ThreadState& thread) {
  thread.paused.take_all(
      [&](const auto& call) { functions_[call.first].durations.add(call.second); });
}

inline void Profile::on_exit(const Record& record, ThreadState& thread) {
  const OpenCall& call = thread.open.back();
  const Cost cost = cost_until(record.moment) - call.start;
  if (call.has_row) {
    FunctionTotals& totals = functions_[call.row];
    totals.function = call.row;
    totals.has_run = true;
    totals.calls += call.is_counted ? 1 : 0;
    totals.missing_exits += record.via == ViaKind::kUnwind || record.via == ViaKind::kEnd ? 1 : 0;
    // The callees can seem to take longer than the caller, because a span keeps its own times even
    // when the merger has adjusted those of the calling frame.
    Cost of_callees = call.of_callees;
    of_callees.ns = std::min(of_callees.ns, cost.ns);
    totals.self += cost - of_callees;
    if (thread.open_calls.close(call.row)) totals.total += cost;
    const bool has_ended = record.via == ViaKind::kReturn || record.via == ViaKind::kJump ||
                           record.via == ViaKind::kUnwind || record.via == ViaKind::kInline;
    const bool is_guess = call.is_guess || record.guess;
    // The longest calls are the likeliest to meet a gap, so leaving those out would hide them.
    const bool is_timed = has_ended && (!is_guess || call.spans_gap);
    if (call.pause == nullptr) {
      if (is_timed && call.is_counted) durations_.emplace_back(call.row, cost.ns);
    } else if (is_timed) {
      call.pause->emplace(call.row, call.earlier_pieces_ns + cost.ns);
    }
    if (is_guess || record.via == ViaKind::kGap) totals.has_guess = true;
    totals.tail_exits += record.kind == RecordKind::kTailExit ? 1 : 0;
  }
  if (record.kind == RecordKind::kTailExit) {
    thread.jumper = record.function;
    thread.jumped_at = record.moment.insns;
  }
  thread.open.pop_back();
  if (!thread.open.empty()) {
    thread.open.back().of_callees += cost;
  } else if (record.via == ViaKind::kEnd) {
    end_paused_calls(thread);
    thread.open_calls.give_back(allowance_);
    thread = {};
  }
}

[[gnu::flatten]] void Profile::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    balance_.add(record);
    ThreadState& thread = threads_[record.moment.thread];
    if (record.kind == RecordKind::kEnter) {
      on_enter(record, thread);
    } else if (record.is_exit()) {
      on_exit(record, thread);
    } else if (record.kind == RecordKind::kProbe) {
      ++probes_[record.call_site];
    } else if (record.kind == RecordKind::kGap) {
      thread.has_had_gap = true;
      // A filter may end these frames before their exits can say that they span a gap.
      for (auto call = thread.open.rbegin(); call != thread.open.rend() && !call->spans_gap; ++call)
        call->is_guess = call->spans_gap = true;
    }
  }
  for (const auto& [row, ns] : durations_) functions_.values()[index_of(row)].durations.add(ns);
  durations_.clear();
}

void Profile::take_span(SpanId /*id*/, const Moment& end, std::string_view note) {
  ThreadState& thread = threads_[end.thread];
  const auto heading = unpack<SpanHeading>(note);
  balance_.add_whole_calls(end.thread, heading.calls, heading.tail_calls);
  if (!thread.open.empty())
    thread.open.back().of_callees += {heading.cost.ns(), heading.cost.insns()};
  const std::string_view costs = note.substr(heading.functions * sizeof(FunctionId));
  for (size_t i = 0; i < heading.functions; ++i) {
    const auto function = unpack<FunctionId>(note);
    if (!thread.open_calls.is_open(function)) continue;
    std::string_view its_cost = costs.substr(i * sizeof(SpanCost));
    const auto nested = unpack<SpanCost>(its_cost);
    Cost& total = functions_[function].total;
    total = total - Cost{nested.ns(), nested.insns()};
  }
}

void Profile::finish() {
  for (ThreadState& thread : threads_.values()) end_paused_calls(thread);
  span_totals_.take_each([&](FunctionId function, SpanTotals::Row row) {
    FunctionTotals& totals = functions_[function];
    totals.function = function;
    totals.has_run = true;
    totals.calls += row.durations.count();
    totals.tail_exits += row.tail_exits;
    totals.total += {row.total_ns, row.total_insns};
    totals.self += {row.self_ns, row.self_insns};
    row.durations.add(totals.durations);
    totals.durations = std::move(row.durations);
  });
}

std::vector<const FunctionTotals*> Profile::rows() const {
  std::vector<const FunctionTotals*> rows;
  for (const FunctionTotals& row : functions_.values()) {
    if (row.has_run) rows.push_back(&row);
  }
  std::ranges::sort(rows, {}, [&](const FunctionTotals* row) {
    return std::tuple(~row->total.ns, ~row->total.insns, context_.order_of(row->function));
  });
  return rows;
}

std::map<std::string, uint64_t> Profile::probes() const {
  std::map<std::string, uint64_t> counts;
  for (const auto& [site, count] : probes_) counts[context_.notes.probe_at(site)] += count;
  return counts;
}

}  // namespace pt2calls
