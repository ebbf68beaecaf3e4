#pragma once

#include <optional>
#include <utility>

#include "filters/filter.h"
#include "model/losses.h"
#include "model/record.h"
#include "model/table.h"

namespace pt2calls {

// One thread's clock and count of instructions, stopped while XRay's hidden code runs.
class OverheadClock {
 public:
  // Takes each record of the thread, and returns its moment by this clock.
  Moment read(const Record& record) {
    Moment moment = record.moment;
    if (const std::optional<Moment> since = std::exchange(stopped_at_, std::nullopt)) {
      total_.ns += moment.time - since->time;
      total_.insns += moment.insns - since->insns;
      off_cpu_ns_ += moment.off_cpu_ns - since->off_cpu_ns;
    }
    if (record.kind == RecordKind::kOverhead && record.via == ViaKind::kCall) stopped_at_ = moment;
    moment.time = moment.time - total_.ns;
    moment.insns -= total_.insns;
    moment.off_cpu_ns -= off_cpu_ns_;
    return moment;
  }

  [[nodiscard]] const Overhead& total() const { return total_; }

 private:
  std::optional<Moment> stopped_at_;
  Overhead total_;
  uint64_t off_cpu_ns_ = 0;
};

// Rewrites each record's moment by its thread's OverheadClock, and drops the kOverhead records.
class OverheadRemover final : public Filter {
 public:
  explicit OverheadRemover(RecordSink& next)
      : Filter(next), needs_order_(next.needs_order_between_threads()) {}

  [[nodiscard]] bool needs_order_between_threads() const override { return needs_order_; }

  [[nodiscard]] Overhead total() const {
    Overhead total;
    for (const OverheadClock& clock : clocks_.values()) {
      total.ns += clock.total().ns;
      total.insns += clock.total().insns;
    }
    return total;
  }

 private:
  void take(const Record& record) override {
    Record shifted = record;
    shifted.moment = clocks_[record.moment.thread].read(record);
    // A thread's name is looked up by the true time.
    if (record.kind == RecordKind::kThread) shifted.moment.time = record.moment.time;
    if (record.kind != RecordKind::kOverhead) keep(shifted);
  }

  bool needs_order_;
  PerId<ThreadId, OverheadClock> clocks_;
};

}  // namespace pt2calls
