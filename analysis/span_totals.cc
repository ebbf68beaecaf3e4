#include "analysis/span_totals.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "base/packed_values.h"

namespace pt2calls {
namespace {

// The workers share this much for their own histograms, and hand them in early if they need more.
constexpr size_t kHistogramBytes = size_t{64} << 20;

class SpanAdder final : public SpanSummarizer {
 public:
  SpanAdder(SpanTotals& totals, unsigned workers)
      : totals_(totals),
        most_buckets_(kHistogramBytes / sizeof(uint16_t) / std::max(workers, 1U)) {}

  void add(SpanId /*id*/, std::span<const Transfer> span, std::string& notes) override {
    if (frames_.size() <= span.size()) {
      frames_.resize(span.size() + 1);
      touched_.resize(span.size() + 1);
    }
    const SpanCost cost = add_calls(span);
    notes += raw_bytes(cost);
    costs_.clear();
    for (const FunctionId function : std::span(touched_).first(touched_count_)) {
      Row& row = rows_.values()[index_of(function)];
      costs_.push_back({function, std::exchange(row.span_ns, 0), std::exchange(row.span_insns, 0)});
    }
    pack_all<OutermostCost>(costs_, notes);
    if (buckets_held_ > most_buckets_) finish();
  }

  void finish() override {
    for (uint32_t id = 0; id < rows_.values().size(); ++id) {
      Row& row = rows_.values()[id];
      if (row.calls == 0) continue;
      totals_.change(FunctionId{id}, [&](SpanTotals::Row& shared) {
        shared.calls += row.calls;
        shared.self_ns += row.self_ns;
        shared.self_insns += row.self_insns;
        shared.durations.add_buckets({row.buckets.get(), row.bucket_count}, row.min, row.max);
      });
      row = {};
    }
    buckets_held_ = 0;
  }

 private:
  // One cache line.
  struct alignas(64) Row {
    uint64_t calls = 0;
    uint64_t self_ns = 0;
    uint64_t self_insns = 0;
    uint32_t span_ns = 0;  // Of its outermost calls in the present span.
    uint32_t span_insns = 0;
    uint32_t open = 0;
    uint32_t min = std::numeric_limits<uint32_t>::max();
    uint32_t max = 0;
    uint32_t bucket_count = 0;
    std::unique_ptr<uint16_t[]> buckets;
  };
  struct Frame {
    FunctionId function{};
    uint32_t time = 0;  // The low bits are enough within a span.
    uint32_t insns = 0;
    uint32_t callee_ns = 0;
    uint32_t callee_insns = 0;
  };

  SpanCost add_calls(std::span<const Transfer> span) {
    Frame* top = frames_.data();
    *top = {};
    FunctionId* touched = touched_.data();
    uint32_t tail_calls = 0;
    for (const Transfer& transfer : span) {
      const auto time = static_cast<uint32_t>(transfer.time.value);
      if (transfer.kind != TransferKind::kCall) {
        Row& row = rows_.values()[index_of(top->function)];
        const uint32_t ns = time - top->time;
        const uint32_t insns = transfer.insns - top->insns;
        const uint32_t if_outermost = --row.open == 0 ? ~uint32_t{0} : 0;
        *touched = top->function;
        touched += (row.span_insns | row.open) == 0 ? 1 : 0;
        ++row.calls;
        row.span_ns += ns & if_outermost;
        row.span_insns += insns & if_outermost;
        row.self_ns += ns - top->callee_ns;
        row.self_insns += insns - top->callee_insns;
        row.min = std::min(row.min, ns);
        row.max = std::max(row.max, ns);
        const size_t bucket = Histogram::bucket_of(ns);
        if (bucket >= row.bucket_count) [[unlikely]]
          grow(row, bucket);
        if (++row.buckets[bucket] == 0) [[unlikely]]
          carry(top->function, bucket);
        --top;
        top->callee_ns += ns;
        top->callee_insns += insns;
        if (transfer.kind == TransferKind::kReturn) continue;
        ++tail_calls;
      }
      ++rows_[transfer.function].open;
      *++top = {transfer.function, time, transfer.insns};
    }
    touched_count_ = touched - touched_.data();
    return {top->callee_ns, top->callee_insns, static_cast<uint32_t>(span.size() - tail_calls) / 2,
            tail_calls};
  }

  [[gnu::noinline]] void grow(Row& row, size_t bucket) {
    const size_t count = (bucket + 64) / 32 * 32;
    auto grown = std::make_unique<uint16_t[]>(count);
    std::copy_n(row.buckets.get(), row.bucket_count, grown.get());
    row.buckets = std::move(grown);
    buckets_held_ += count - std::exchange(row.bucket_count, static_cast<uint32_t>(count));
  }

  [[gnu::noinline]] void carry(FunctionId function, size_t bucket) {
    totals_.change(function, [&](SpanTotals::Row& shared) {
      shared.durations.add_to_bucket(bucket, uint64_t{std::numeric_limits<uint16_t>::max()} + 1);
    });
  }

  SpanTotals& totals_;
  size_t most_buckets_;
  size_t buckets_held_ = 0;
  PerId<FunctionId, Row> rows_;
  std::vector<Frame> frames_;        // The first stands for the frame below the span.
  std::vector<FunctionId> touched_;  // The functions in the present span.
  size_t touched_count_ = 0;
  std::vector<OutermostCost> costs_;
};

}  // namespace

std::unique_ptr<SpanSummarizer> SpanTotals::make_summarizer(unsigned workers) {
  return std::make_unique<SpanAdder>(*this, workers);
}

}  // namespace pt2calls
