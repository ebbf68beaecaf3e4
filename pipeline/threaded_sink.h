#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Feeds a sink on a thread of its own, so that writing overlaps with building stacks.
class ThreadedSink final : public RecordSink {
 public:
  explicit ThreadedSink(RecordSink& next) : next_(next), thread_([this] { drain(); }) {}
  ~ThreadedSink() override { stop(); }

  // These rethrow what the sink threw.
  void consume(std::span<const Record> records) override;
  void finish() override;

 private:
  void hand_over();
  void drain();
  void stop();

  RecordSink& next_;
  std::vector<Record> filling_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Record> handed_over_;  // The other thread's while it is not empty.
  std::exception_ptr error_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace pt2calls
