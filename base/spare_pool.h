#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "base/spinning_mutex.h"

namespace pt2calls {

// A pool of spare buffers, because reusing memory is far cheaper than faulting in fresh pages. A
// buffer must have a method bytes(). Safe to share between threads.
template <typename Buffer>
class SparePool {
 public:
  explicit SparePool(size_t most_bytes) : room_(most_bytes) {}

  Buffer take() {
    const std::scoped_lock lock(mutex_);
    if (spares_.empty()) return {};
    Buffer buffer = std::move(spares_.back());
    spares_.pop_back();
    room_ += buffer.bytes();
    return buffer;
  }

  void give(Buffer buffer) {
    const std::scoped_lock lock(mutex_);
    if (buffer.bytes() > room_) return;
    room_ -= buffer.bytes();
    spares_.push_back(std::move(buffer));
  }

 private:
  SpinningMutex mutex_;
  size_t room_;
  std::vector<Buffer> spares_;
};

}  // namespace pt2calls
