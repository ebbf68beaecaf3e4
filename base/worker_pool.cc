#include "base/worker_pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace pt2calls {

WorkerPool::WorkerPool(size_t threads) {
  threads_.reserve(threads);
  try {
    while (threads_.size() < threads) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    return;  // The result is the same with fewer threads.
  }
}

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  has_task_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::future<void> WorkerPool::run(std::function<void()> task) {
  std::packaged_task<void()> packaged(std::move(task));
  std::future<void> result = packaged.get_future();
  if (threads_.empty()) {
    packaged();
    return result;
  }
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(packaged));
  has_task_.notify_one();
  return result;
}

void WorkerPool::work() {
  for (;;) {
    std::unique_lock lock(mutex_);
    has_task_.wait(lock, [this] { return is_ending_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

void for_each_in_parallel(size_t count, unsigned jobs, const std::function<void(size_t)>& work) {
  const size_t threads = std::min<size_t>(count, jobs);
  WorkerPool pool(threads > 1 ? threads : 0);
  std::vector<std::future<void>> results;
  results.reserve(count);
  for (size_t index = 0; index < count; ++index)
    results.push_back(pool.run([&work, index] { work(index); }));
  for (std::future<void>& result : results) result.get();
}

}  // namespace pt2calls
