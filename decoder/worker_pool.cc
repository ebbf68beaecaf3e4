#include "decoder/worker_pool.h"

namespace pt2calls {

WorkerPool::WorkerPool(const Recording& recording, Symbolizer& symbolizer,
                       const DecodeOptions& options)
    : own_decoder_(recording, symbolizer, options) {
  const auto work = [this, &recording, &symbolizer, &options] {
    SegmentDecoder decoder(recording, symbolizer, options);
    std::unique_lock lock(mutex_);
    for (;;) {
      job_queued_.wait(lock, [this] { return is_stopping_ || !queue_.empty(); });
      if (is_stopping_) return;
      run_next(decoder, lock);
    }
  };
  try {
    while (workers_.size() + 1 < options.jobs) workers_.emplace_back(work);
  } catch (const std::system_error&) {
    return;  // The result is the same with fewer threads.
  }
}

WorkerPool::~WorkerPool() {
  const std::scoped_lock lock(mutex_);
  is_stopping_ = true;
  job_queued_.notify_all();
}

void WorkerPool::submit(SegmentJob& job) {
  {
    const std::scoped_lock lock(mutex_);
    job.is_done = false;
    queue_.push_back(&job);
  }
  job_queued_.notify_one();
}

void WorkerPool::wait_for(SegmentJob& job) {
  std::unique_lock lock(mutex_);
  while (!job.is_done) {
    if (queue_.empty()) {
      job_done_.wait(lock);
    } else {
      run_next(own_decoder_, lock);
    }
  }
  if (job.error) std::rethrow_exception(job.error);
}

void WorkerPool::run_next(SegmentDecoder& decoder, std::unique_lock<std::mutex>& lock) {
  SegmentJob& job = *queue_.front();
  queue_.pop_front();
  lock.unlock();
  try {
    decoder.decode(job.segment, *job.stream, job.result);
  } catch (...) {
    job.error = std::current_exception();
  }
  lock.lock();
  job.is_done = true;
  job_done_.notify_one();
}

}  // namespace pt2calls
