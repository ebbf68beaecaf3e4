#include "analysis/profile.h"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "analysis/profile_share.h"
#include "base/packed_values.h"

namespace pt2calls {

[[gnu::noinline]] uint32_t RowChooser::row_in_focus(const Call& call) {
  if (!call.has_caller) return kNoRow;
  if (kind_ == Focus::Kind::kCallers)
    return is_in_focus_[call.function()] ? index_of(call.caller) : kNoRow;
  return is_in_focus_[call.caller] ? index_of(call.function()) : kNoRow;
}

void Profile::open(Call& call, const Call* /*parent*/) {
  call.tag = rows_of_(call);
  if (call.tag != RowChooser::kNoRow) outermost_.open(call, FunctionId{call.tag});
}

[[gnu::always_inline]] inline void Profile::add_to_row(const Call& call) {
  const FunctionId row{call.tag};
  FunctionTotals& totals = totals_.functions[row];
  totals.function = row;
  totals.has_run = true;
  totals.has_guess |= call.is_guess;
  totals.calls += call.counts() ? 1 : 0;
  totals.tail_exits += call.exit_via == ViaKind::kJump ? 1 : 0;
  totals.missing_exits +=
      call.exit_via == ViaKind::kUnwind || call.exit_via == ViaKind::kEnd ? 1 : 0;
  // The callees can seem to take longer than the caller, because a summarized span keeps its own
  // times even when the merger has adjusted those of the calling frame.
  Cost of_callees = call.of_callees;
  of_callees.ns = std::min(of_callees.ns, call.cost.ns);
  totals.self += call.cost - of_callees;
  if (outermost_.close(call, row)) totals.total += call.cost;

  // The longest calls are the likeliest to meet a gap, so leaving those out would hide them.
  const bool is_timed = call.has_ended() && (!call.is_guess || call.has_gap);
  if (call.enter.via == ViaKind::kInline || context_.is_later_piece(call.enter)) {
    add_piece(call, is_timed);
  } else if (is_timed && call.counts()) {
    durations_.emplace_back(row, call.cost.ns);
  }
}

void Profile::add(const Call& call, const Call* parent) {
  constexpr size_t kDurationsInBatch = 128;
  totals_.balance.add(call);
  if (call.tag != RowChooser::kNoRow) add_to_row(call);
  if (durations_.size() >= kDurationsInBatch) flush_durations();
  if (parent != nullptr || call.exit_via != ViaKind::kEnd) return;
  end_paused_calls(paused_[call.thread()]);
  paused_[call.thread()] = {};
}

void Profile::add_piece(const Call& piece, bool is_timed) {
  auto& paused = paused_[piece.thread()].at(piece.enter.call_site, piece.depth);
  uint64_t ns = piece.cost.ns;
  if (!piece.counts()) {
    if (!paused) return;
    ns += paused->second;
  } else if (paused) {
    durations_.push_back(*paused);
  }
  paused.reset();
  if (is_timed) paused.emplace(FunctionId{piece.tag}, ns);
}

void Profile::end_paused_calls(Paused& paused) {
  paused.take_all([&](const auto& call) { durations_.push_back(call); });
}

void Profile::flush_durations() {
  for (const auto& [row, ns] : durations_)
    totals_.functions.values()[index_of(row)].durations.add(ns);
  durations_.clear();
}

void Profile::mark(const Record& record, const Cost& /*now*/, std::span<const Call> /*stack*/) {
  totals_.balance.mark(record);
  if (record.kind == RecordKind::kProbe) ++totals_.probes[record.call_site];
}

void Profile::skip(const SkippedSpan& span, Call* parent) {
  if (span.note.empty()) return;
  const SpanNote note(span.note);
  const SpanHeading& heading = note.heading();
  totals_.balance.add_whole_calls(span.end.thread, heading.calls, heading.tail_calls);
  if (parent != nullptr) parent->of_callees += heading.cost.widened();
  for (size_t index = 0; index < heading.functions; ++index) {
    if (const FunctionId function = note.function(index);
        outermost_.is_open(span.end.thread, function))
      totals_.functions[function].total += Cost{} - note.cost(index).widened();
  }
}

std::unique_ptr<Reducer> Profile::make_share() {
  return std::make_unique<ProfileShare>(context_, focus_, needs_durations_);
}

void Profile::merge(Reducer& share) { dynamic_cast<ProfileShare&>(share).add_to(totals_); }

void Profile::finish() {
  for (Paused& paused : paused_.values()) end_paused_calls(paused);
  flush_durations();
}

void Profile::add_calls_in_spans(FunctionId function, SpanTotals::Row row) {
  FunctionTotals& totals = totals_.functions[function];
  totals.function = function;
  totals.has_run = true;
  totals.calls += row.durations.count();
  totals.tail_exits += row.tail_exits;
  totals.total += {row.total_ns, row.total_insns};
  totals.self += {row.self_ns, row.self_insns};
  row.durations.add(totals.durations);
  totals.durations = std::move(row.durations);
}

const FunctionTotals* Profile::row_of(FunctionId function) const {
  const std::vector<FunctionTotals>& all = totals_.functions.values();
  return index_of(function) < all.size() && all[index_of(function)].has_run
             ? &all[index_of(function)]
             : nullptr;
}

std::vector<const FunctionTotals*> Profile::rows() const {
  std::vector<const FunctionTotals*> rows;
  for (const FunctionTotals& row : totals_.functions.values()) {
    if (row.has_run) rows.push_back(&row);
  }
  std::ranges::sort(rows, {}, [&](const FunctionTotals* row) {
    return std::tuple(~row->total.ns, ~row->total.insns, context_.order_of(row->function));
  });
  return rows;
}

std::map<std::string, uint64_t> Profile::probes() const {
  std::map<std::string, uint64_t> counts;
  for (const auto& [site, count] : totals_.probes) counts[context_.notes.probe_at(site)] += count;
  return counts;
}

}  // namespace pt2calls
