#pragma once

#include <immintrin.h>

#include <mutex>

namespace pt2calls {

// For locks that are held for less time than it takes to put a thread to sleep and wake it.
class SpinningMutex {
 public:
  void lock() {
    for (int tries = 0; tries < kTriesBeforeSleeping; ++tries) {
      if (mutex_.try_lock()) return;
      for (int i = 0; i < 4; ++i) _mm_pause();
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  static constexpr int kTriesBeforeSleeping = 100;

  std::mutex mutex_;
};

}  // namespace pt2calls
