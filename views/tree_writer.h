#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/output_file.h"
#include "views/tree_printer.h"

namespace pt2calls {

// Prints batches of lines on other threads, each of which writes its text when its turn comes.
// With one job, or few lines, the caller's thread does it all.
class TreeWriter {
 public:
  TreeWriter(const TreePrinter& printer, unsigned jobs, OutputFile& out);
  TreeWriter(const TreeWriter&) = delete;
  TreeWriter& operator=(const TreeWriter&) = delete;
  ~TreeWriter();

  // These rethrow what writing threw. Until finish() returns, nothing else may use the output.
  void add(std::span<const FoldedLine> lines);
  void finish();

 private:
  // A thread, which takes every Nth batch.
  struct Helper {
    std::vector<FoldedLine> batch;  // The helper's own while it is busy.
    bool is_busy = false;
    std::thread thread;
  };

  void hand_over();
  void help(Helper& helper, uint64_t first_batch);
  void write_batch(std::span<const FoldedLine> lines, uint64_t number, std::vector<char>& text);
  bool wait_for_turn(uint64_t number);

  const TreePrinter& printer_;
  OutputFile& out_;
  std::vector<FoldedLine> filling_;
  std::vector<char> own_text_;
  uint64_t batches_ = 0;  // How many were handed over.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Helper> helpers_;
  std::atomic<uint64_t> turn_ = 0;  // The batch that may write.
  std::exception_ptr error_;
  bool is_stopping_ = false;
};

}  // namespace pt2calls
