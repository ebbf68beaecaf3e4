#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/output_file.h"
#include "base/worker_pool.h"
#include "views/tree_printer.h"

namespace pt2calls {

// Prints batches of lines on other threads, each of which writes its text when its turn comes.
// With one job, or few lines, the caller's thread does it all.
class TreeWriter {
 public:
  TreeWriter(const TreePrinter& printer, unsigned jobs, OutputFile& out);
  TreeWriter(const TreeWriter&) = delete;
  TreeWriter& operator=(const TreeWriter&) = delete;
  ~TreeWriter() { end_turns(); }

  // These rethrow what writing threw. Until finish() returns, nothing else may use the output.
  void add(std::span<const FoldedLine> lines);
  void finish();

 private:
  // The buffers of every Nth batch.
  struct Slot {
    std::vector<FoldedLine> batch;
    std::vector<char> text;
    std::future<void> is_written;
  };

  void hand_over();
  void write_batch(std::span<const FoldedLine> lines, uint64_t number, std::vector<char>& text);
  bool wait_for_turn(uint64_t number);
  void end_turns();

  const TreePrinter& printer_;
  OutputFile& out_;
  std::vector<FoldedLine> filling_;
  std::vector<char> own_text_;
  uint64_t batches_ = 0;  // How many were begun.
  std::vector<Slot> slots_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<uint64_t> turn_ = 0;  // The batch that may write.
  bool have_turns_ended_ = false;
  std::optional<WorkerPool> pool_;  // It ends first, since its tasks use all the above.
};

}  // namespace pt2calls
