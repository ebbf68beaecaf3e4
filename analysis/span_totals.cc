#include "analysis/span_totals.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>
#include <vector>

#include "analysis/nested_span_costs.h"

namespace pt2calls {
namespace {

// The memory budget for all workers' private histograms. A worker that exceeds its share merges its
// histograms into the shared totals early.
constexpr size_t kHistogramBytes = size_t{64} << 20;

class SpanAdder final : public SpanSummarizer {
 public:
  SpanAdder(SpanTotals& totals, unsigned workers, const TraceContext& context, Outlines outlines)
      : totals_(totals),
        has_time_(context.has_time),
        nested_(context.code),
        most_buckets_(kHistogramBytes / sizeof(uint16_t) / std::max(workers, 1U)) {
    if (outlines != Outlines::kNone) outliner_.emplace(context, outlines);
  }

  void add(const Span& span, std::string& notes) override {
    SpanHeading heading = add_calls(span);
    const std::span<const FunctionId> functions = std::span(touched_).first(heading.functions);
    if (outliner_) outliner_->add(span, functions);
    const bool nests = std::ranges::any_of(functions, [&](FunctionId function) {
      return rows_[index_of(function)].tail_exits > 0 && !nested_.is_stub(function);
    });
    if (nests) nested_.add(span);
    heading.lists_of_costs = nests ? 2 : 1;
    costs_.clear();
    nested_costs_.clear();
    for (const FunctionId function : functions) {
      Row& row = rows_[index_of(function)];
      Sums& sums = sums_[function];
      sums.total_ns += row.outermost.ns();
      sums.total_insns += row.outermost.insns();
      const SpanCost nested =
          nests ? nested_costs_.emplace_back(nested_.take(function)) : row.outermost;
      sums.nested_ns += nested.ns();
      sums.nested_insns += nested.insns();
      sums.self_ns += row.self.ns();
      sums.self_insns += row.self.insns();
      sums.tail_exits += std::exchange(row.tail_exits, 0);
      if (!std::exchange(sums.is_in_range, true)) of_range_.push_back({function});
      costs_.push_back(std::exchange(row.outermost, {}));
      row.self = {};
      row.outermost_enter = kNoEnter;
    }
    notes += raw_bytes(heading);
    pack_all(functions, notes);
    pack_all<SpanCost>(costs_, notes);
    pack_all<SpanCost>(nested_costs_, notes);
  }

  std::optional<RangeSummary> end_range() override {
    for (LongestCall& call : of_range_) {
      const SpanCost longest = std::exchange(rows_[index_of(call.function)].longest, {});
      call.length = static_cast<uint32_t>(has_time_ ? longest.ns() : longest.insns());
      sums_[call.function].is_in_range = false;
    }
    if (buckets_held_ > most_buckets_) finish();
    return RangeSummary{std::exchange(of_range_, {}),
                        outliner_ ? outliner_->end_range() : SpanNotes{}};
  }

  void finish() override {
    for (uint32_t id = 0; id < rows_.size(); ++id) {
      if (rows_[id].buckets.empty()) continue;
      const Row row = std::exchange(rows_[id], {});
      const Sums sums = std::exchange(sums_[FunctionId{id}], {});
      totals_.change(FunctionId{id}, [&](SpanTotals::Row& shared) {
        shared.total_ns += sums.total_ns;
        shared.total_insns += sums.total_insns;
        shared.nested_ns += sums.nested_ns;
        shared.nested_insns += sums.nested_insns;
        shared.self_ns += sums.self_ns;
        shared.self_insns += sums.self_insns;
        shared.tail_exits += sums.tail_exits;
        shared.durations.add_buckets(row.buckets, row.min, row.min + row.width - 1);
      });
    }
    buckets_held_ = 0;
  }

 private:
  static constexpr uint32_t kNoEnter = std::numeric_limits<uint32_t>::max();

  // What each call touches, in one cache line. The costs are those of the present span.
  struct alignas(64) Row {
    SpanCost outermost;
    SpanCost self;
    SpanCost longest;  // In the present range, with its tail callees.
    uint32_t tail_exits = 0;
    uint32_t outermost_enter = kNoEnter;
    // The durations so far lie in the `width` nanoseconds from `min` on, and `buckets` covers
    // those.
    uint32_t min = 0;
    uint32_t width = 0;
    std::vector<uint16_t> buckets;
  };
  struct Sums {
    uint64_t total_ns = 0;
    uint64_t total_insns = 0;
    uint64_t nested_ns = 0;
    uint64_t nested_insns = 0;
    uint64_t self_ns = 0;
    uint64_t self_insns = 0;
    uint64_t tail_exits = 0;
    bool is_in_range = false;
  };
  struct Level {
    SpanCost* callers_self = nullptr;
    SpanCost chain;  // Of the call that was seen last at this depth, with its tail callees.
  };

  // Walking backwards, a call comes before its callees. So a call is an outermost call of its
  // function exactly if it began before the last outermost one that we have seen.
  SpanHeading add_calls(const Span& span) {
    if (touched_.size() <= span.calls.size()) touched_.resize(span.calls.size() + 1);
    if (rows_.size() < span.functions) rows_.resize(span.functions);
    Row* const rows = rows_.data();
    const Transfer* const transfers = span.transfers;
    const size_t outermost_depth = span.calls.back().depth;
    if (levels_.size() <= outermost_depth + span.calls.size())
      levels_.resize(outermost_depth + span.calls.size() + 1);
    SpanCost below;
    Level* const levels = levels_.data();
    levels[outermost_depth].callers_self = &below;
    FunctionId* touched = touched_.data();
    uint32_t returns = 0;
    for (const Span::Call& call : std::views::reverse(span.calls)) {
      const Transfer& enter = transfers[call.enter];
      const Transfer& exit = transfers[call.exit];
      Row& row = rows[index_of(enter.function)];
      const SpanCost cost = SpanCost::between(enter, exit);
      const uint32_t jumps = exit.kind < TransferKind::kJump ? 0 : 1;
      returns += 1 - jumps;
      row.tail_exits += jumps;
      *touched = enter.function;
      touched += row.outermost_enter == kNoEnter ? 1 : 0;
      row.outermost += cost.only_if(call.enter < row.outermost_enter);
      row.outermost_enter = std::min(row.outermost_enter, call.enter);
      row.self += cost;
      Level* const level = levels + call.depth;
      *level->callers_self -= cost;
      level[1].callers_self = &row.self;
      SpanCost chain = level->chain.only_if(jumps != 0);
      chain += cost;
      level->chain = chain;
      row.longest.raise_to(chain);

      const uint64_t ns = cost.ns();
      if (ns - row.min >= row.width) [[unlikely]]
        widen(row, ns);
      const size_t bucket = Histogram::bucket_of(ns);
      if (++row.buckets[bucket] == 0) [[unlikely]]
        carry(enter.function, bucket);
    }
    SpanHeading heading{.calls = returns,
                        .tail_calls = static_cast<uint32_t>(span.calls.size()) - returns,
                        .functions = static_cast<uint32_t>(touched - touched_.data())};
    heading.cost -= below;
    return heading;
  }

  [[gnu::noinline]] void widen(Row& row, uint64_t ns) {
    const uint64_t max = row.width == 0 ? ns : std::max<uint64_t>(ns, row.min + row.width - 1);
    if (row.width == 0 || ns < row.min) row.min = static_cast<uint32_t>(ns);
    row.width = static_cast<uint32_t>(max - row.min + 1);
    const size_t bucket = Histogram::bucket_of(max);
    if (bucket < row.buckets.size()) return;
    const size_t count = (bucket + 64) / 32 * 32;
    buckets_held_ += count - row.buckets.size();
    row.buckets.reserve(count);
    row.buckets.resize(count);
  }

  [[gnu::noinline]] void carry(FunctionId function, size_t bucket) {
    totals_.change(function, [&](SpanTotals::Row& shared) {
      shared.durations.add_to_bucket(bucket, uint64_t{std::numeric_limits<uint16_t>::max()} + 1);
    });
  }

  SpanTotals& totals_;
  bool has_time_;
  NestedSpanCosts nested_;
  std::optional<SpanOutliner> outliner_;
  size_t most_buckets_;
  size_t buckets_held_ = 0;
  std::vector<Row> rows_;  // By function.
  PerId<FunctionId, Sums> sums_;
  std::vector<Level> levels_;  // By depth.
  LongestCalls of_range_;
  std::vector<FunctionId> touched_;  // The functions in the present span.
  std::vector<SpanCost> costs_;
  std::vector<SpanCost> nested_costs_;
};

}  // namespace

std::unique_ptr<SpanSummarizer> SpanTotals::make_summarizer(unsigned workers,
                                                            const TraceContext& context,
                                                            Outlines outlines) {
  return std::make_unique<SpanAdder>(*this, workers, context, outlines);
}

}  // namespace pt2calls
