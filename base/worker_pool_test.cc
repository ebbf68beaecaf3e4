#include "base/worker_pool.h"

#include <gmock/gmock.h>

#include <latch>
#include <set>

#include "base/error.h"

namespace pt2calls {
namespace {

TEST(WorkerPool, RunsAsManyTasksAtOnceAsItHasThreads) {
  std::latch all_began(3);
  std::vector<std::thread::id> ids(3);
  for_each_in_parallel(3, 3, [&](size_t index) {
    all_began.arrive_and_wait();
    ids[index] = std::this_thread::get_id();
  });
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 3);
}

TEST(WorkerPool, EndsOnlyAfterItsTasksAndKeepsTheirOrder) {
  for (const size_t threads : {0, 1}) {
    std::vector<int> done;
    {
      WorkerPool pool(threads);
      for (const int task : {1, 2, 3}) pool.run([&done, task] { done.push_back(task); });
    }
    EXPECT_THAT(done, ::testing::ElementsAre(1, 2, 3));
  }
}

TEST(WorkerPool, PassesOnAFailure) {
  const auto fail_once = [](size_t index) {
    if (index == 7) throw Error("the task has failed");
  };
  for (const unsigned jobs : {1, 4}) EXPECT_THROW(for_each_in_parallel(20, jobs, fail_once), Error);
}

}  // namespace
}  // namespace pt2calls
