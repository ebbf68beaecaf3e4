#include "pipeline/threaded_sink.h"

namespace pt2calls {

void ThreadedSink::consume(std::span<const Record> records) {
  constexpr size_t kBatch = size_t{1} << 14;
  filling_.insert(filling_.end(), records.begin(), records.end());
  if (filling_.size() >= kBatch) hand_over();
}

void ThreadedSink::hand_over() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return handed_over_.empty() || error_; });
  if (error_) std::rethrow_exception(error_);
  std::swap(filling_, handed_over_);
  changed_.notify_all();
}

void ThreadedSink::drain() {
  std::unique_lock lock(mutex_);
  while (!error_) {
    changed_.wait(lock, [this] { return !handed_over_.empty() || is_stopping_; });
    if (handed_over_.empty()) return;
    lock.unlock();
    std::exception_ptr error;
    try {
      next_.consume(handed_over_);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    error_ = error;
    handed_over_.clear();
    changed_.notify_all();
  }
}

void ThreadedSink::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void ThreadedSink::finish() {
  hand_over();
  stop();
  if (error_) std::rethrow_exception(error_);
  next_.finish();
}

}  // namespace pt2calls
