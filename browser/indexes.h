#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "browser/call_index.h"

namespace pt2calls::browser {

// The indexes of the last few choices of frames. Safe to share between threads.
class Indexes {
 public:
  explicit Indexes(const Setting& setting) : setting_(setting) {}

  // Null if it has not been made, or has been dropped.
  std::shared_ptr<const CallIndex> find(const Frames& frames);
  // Makes it in the calling thread if need be. One is made at a time.
  std::shared_ptr<const CallIndex> get(const Frames& frames, Progress& progress);
  // Builds the first index, which cannot be cancelled. Requests that arrive after `on_begin` wait
  // for it.
  void make_first(std::unique_ptr<Subject> subject, const std::function<void()>& on_begin);

 private:
  std::shared_ptr<const CallIndex> make(const Frames& frames, std::unique_ptr<Subject> subject,
                                        Progress* client);

  const Setting& setting_;
  std::timed_mutex making_;
  std::atomic<std::optional<float>> share_made_;
  std::mutex mutex_;
  std::deque<std::pair<Frames, std::shared_ptr<const CallIndex>>> made_;  // The last used first.
};

}  // namespace pt2calls::browser
