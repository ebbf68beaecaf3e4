#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "model/options.h"

namespace pt2calls::browser {

// Nobody waits for the result any more.
struct Cancelled : std::exception {};

// Tells a client how far its work is, and ends that work once the client has gone.
class Progress {
 public:
  // It gets a share from 0 to 1, if that is known, and returns whether anyone still listens.
  using Listener = std::function<bool(std::optional<double>)>;

  explicit Progress(Listener listener) : listener_(std::move(listener)) {}

  // Throws Cancelled.
  void report(std::optional<double> share) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_report_) return;
    next_report_ = now + kPause;
    if (!listener_(share)) throw Cancelled();
  }

  void report(uint64_t done, uint64_t all) {
    report(static_cast<double>(done) / static_cast<double>(std::max<uint64_t>(all, 1)));
  }

  // Reports `share()` for as long as another thread has the mutex.
  std::unique_lock<std::timed_mutex> wait_for(std::timed_mutex& mutex,
                                              const std::function<std::optional<double>()>& share) {
    std::unique_lock lock(mutex, std::defer_lock);
    while (!lock.try_lock_for(kPause)) report(share());
    return lock;
  }

 private:
  static constexpr std::chrono::milliseconds kPause{100};

  Listener listener_;
  std::chrono::steady_clock::time_point next_report_ = std::chrono::steady_clock::now() + kPause;
};

}  // namespace pt2calls::browser
