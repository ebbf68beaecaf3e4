#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <mutex>

#include "base/worker_pool.h"
#include "index/range_store.h"
#include "index/read_ahead.h"

namespace pt2calls {

// The workers, which fold a recording's ranges ahead of the join, and do the work that the join
// leaves to them. The ranges can be walked several times. With more than one job the calling thread
// does no decoding, so it is free for the join.
class RangeWorkers final : public RangeSource {
 public:
  RangeWorkers(DecodeContext& decoding, WalkOptions options);
  RangeWorkers(const RangeWorkers&) = delete;
  RangeWorkers& operator=(const RangeWorkers&) = delete;
  ~RangeWorkers() override { stop(); }

  // Goes back to the start of every stream.
  void begin_walk(ReplayChoice replay);
  void end_walk();
  // Has a worker call `use` with a range that this walk has given out. It is decoded again, unless
  // `range` has kept its transfers. The walk ends only when all such work is done.
  using Work = std::function<void(const DecodedRange&)>;
  void post(RangeId id, Range range, Work use);
  [[nodiscard]] uint64_t trace_bytes_done() const { return walk_.trace_bytes_done; }
  // Has the summarizers hand in their results. No walk can follow.
  void finish();
  // Waits for the running tasks and drops the rest, so that nothing uses the callbacks of a walk
  // that has thrown.
  void stop();

  [[nodiscard]] std::span<const StreamRanges> streams() const override { return store_.streams(); }
  Range next_range(size_t stream) override;
  Range with_transfers_from(RangeId range, uint32_t first) override;
  void look_ahead(const std::function<void()>& read) override;

 private:
  // Where a walk is, and what it wants.
  struct Walk {
    ReplayChoice replay;
    std::vector<RangeId> next;       // The next range of each stream.
    std::vector<size_t> open_bytes;  // The size of the transfers in each stream's current range.
    size_t all_open_bytes = 0;
    uint64_t trace_bytes_done = 0;
  };

  struct Posted {
    RangeId id{};
    Range range;
    Work use;
  };

  [[nodiscard]] RangeStore::Tools make_tools() const;
  void work();
  void run(const ReadAhead::Task& task, RangeStore::Tools& tools,
           std::unique_lock<std::mutex>& lock);
  void run(const Posted& posted, RangeStore::Tools& tools);
  void run_next_posted(RangeStore::Tools& tools, std::unique_lock<std::mutex>& lock);
  void wait_for_posted(size_t most_left, std::unique_lock<std::mutex>& lock);
  void wait_for(size_t stream, std::unique_lock<std::mutex>& lock);
  void switch_to(Walk walk, bool stores_residues);
  void pause(std::unique_lock<std::mutex>& lock);
  Range open(size_t stream, std::shared_ptr<FoldedRange> range, uint32_t first);
  void report_progress(uint64_t bytes_done) const;

  DecodeContext& decoding_;
  WalkOptions options_;
  RangeStore store_;
  unsigned worker_count_;
  uint64_t trace_size_;
  RangeStore::Tools own_tools_;
  std::chrono::steady_clock::time_point began_;

  // Workers read `walk_.replay` and `stores_residues_`, which change only while no task runs.
  Walk walk_;
  bool stores_residues_ = false;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable has_work_;
  std::condition_variable has_result_;
  ReadAhead read_ahead_;
  std::map<RangeId, std::shared_ptr<FoldedRange>> ready_;
  std::deque<Posted> posted_;
  size_t unfinished_posted_ = 0;
  std::optional<size_t> most_posted_left_;  // Set while the join waits for that.
  std::optional<size_t> awaited_;           // The stream that the join waits for.
  unsigned finished_while_waiting_ = 0;
  unsigned read_since_waking_ = 0;
  bool is_paused_ = true;
  bool is_stopping_ = false;
  bool wants_results_ = false;
  std::exception_ptr error_;
  std::optional<WorkerPool> pool_;
  size_t workers_ = 0;  // How many are running.
};

}  // namespace pt2calls
