#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "model/options.h"
#include "model/record.h"

namespace pt2calls {

// Passes all records on, and notes whether any of them gives a view something to show.
class ResultWatcher final : public RecordSink {
 public:
  explicit ResultWatcher(RecordSink& next) : next_(next) {}

  void consume(std::span<const Record> records) override {
    is_empty_ = is_empty_ && std::ranges::all_of(records, [](const Record& record) {
                  return record.kind == RecordKind::kThread || record.kind == RecordKind::kGap;
                });
    next_.consume(records);
  }
  bool skip(SkippedSpan& span) override { return next_.skip(span); }
  void finish() override { next_.finish(); }
  // A span lies on a frame that has a record, so it cannot make the result less empty.
  [[nodiscard]] TransferSink* sink_for_spans() override { return next_.sink_for_spans(); }

  [[nodiscard]] bool is_empty() const { return is_empty_; }

 private:
  RecordSink& next_;
  bool is_empty_ = true;
};

// These explain why a selection has kept no call.
std::string period_past_end_warning(const TimeWindow& period, uint64_t length_ns);
std::string no_call_passes_warning(const RecordSelection& selection);

}  // namespace pt2calls
