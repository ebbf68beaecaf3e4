#pragma once

#include <vector>

#include "model/record.h"

namespace pt2calls {

// Keeps the records of a period, ends included. Frames that are open at its start enter then, as
// `inferred`, and those that are open at its end exit then, by `end`.
class PeriodFilter final : public RecordSink {
 public:
  PeriodFilter(PerfTime from, PerfTime until, RecordSink& next)
      : from_(from), until_(until), next_(next) {}

  void consume(std::span<const Record> records) override;
  void finish() override { next_.finish(); }

 private:
  struct ThreadState {
    Moment last;               // Within the period or before it.
    std::vector<Record> open;  // Before the period: the enters.
    size_t entered_later = 0;  // After it: how many frames.
    bool is_listed = false;
    bool is_announced = false;
  };

  void note_earlier(const Record& record, ThreadState& thread);
  void open_period();
  void announce(ThreadState& thread, const Moment& moment);
  void note_later(Record record, ThreadState& thread);

  PerfTime from_;
  PerfTime until_;
  RecordSink& next_;
  bool has_begun_ = false;
  PerId<ThreadId, ThreadState> threads_;
  std::vector<ThreadId> earlier_threads_;
  std::vector<Record> kept_;
};

}  // namespace pt2calls
