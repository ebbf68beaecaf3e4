#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "decoder/segment_decoder.h"

namespace pt2calls {

struct SegmentJob {
  const TraceStream* stream = nullptr;
  Segment segment;
  DecodedSegment result;
  std::exception_ptr error;
  bool is_done = false;
};

// Decodes segments on other threads, and on the caller's while that has to wait.
class WorkerPool {
 public:
  WorkerPool(const Recording& recording, Symbolizer& symbolizer, const DecodeOptions& options);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  // A job must outlive the pool, or be waited for.
  void submit(SegmentJob& job);
  void wait_for(SegmentJob& job);

 private:
  void run_next(SegmentDecoder& decoder, std::unique_lock<std::mutex>& lock);

  SegmentDecoder own_decoder_;
  std::mutex mutex_;
  std::condition_variable job_queued_;
  std::condition_variable job_done_;
  std::deque<SegmentJob*> queue_;
  bool is_stopping_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace pt2calls
