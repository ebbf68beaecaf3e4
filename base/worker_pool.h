#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace pt2calls {

// Threads that begin tasks in the order in which they were given.
class WorkerPool {
 public:
  // It has fewer threads if the system refuses some, and perhaps none.
  explicit WorkerPool(size_t threads);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  // Waits for all tasks.
  ~WorkerPool();

  [[nodiscard]] size_t size() const { return threads_.size(); }
  // With no threads the task runs at once. The result has what it has thrown.
  std::future<void> run(std::function<void()> task);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool is_ending_ = false;
  std::vector<std::thread> threads_;
};

// Calls `work` with each index below `count`, on up to `jobs` threads. It rethrows a failure.
void for_each_in_parallel(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace pt2calls
