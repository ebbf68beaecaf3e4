#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "simulator/run.h"
#include "tests/support/scratch.h"
#include "tests/support/true_stacks.h"

namespace pt2calls::test {

// Keeps a run, because capturing is slow and encoding is not.
class CapturedRun final : public RunSink {
 public:
  void on_step(const Step& step) override { steps_.push_back(step); }
  void on_action(const KernelAction& action) override {
    actions_.emplace_back(steps_.size(), action);
  }

  void replay(RunSink& sink) const {
    size_t done = 0;
    for (const auto& [steps_before, action] : actions_) {
      while (done < steps_before) sink.on_step(steps_[done++]);
      sink.on_action(action);
    }
    while (done < steps_.size()) sink.on_step(steps_[done++]);
  }

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
  std::vector<std::pair<size_t, KernelAction>> actions_;
};

// One run of a program, stepped once, to be encoded in many ways.
class Capture {
 public:
  // The program runs in the scratch folder, and its output goes to a file there.
  Capture(const Scratch& scratch, const std::vector<std::string>& command,
          const std::string& start_symbol);

  // Writes a recording, and returns the true stacks with that recording's times.
  [[nodiscard]] std::unique_ptr<TrueStacks> encode(const std::string& settings,
                                                   const std::string& path) const;

  [[nodiscard]] const CapturedRun& run() const { return run_; }
  [[nodiscard]] const std::string& abnormal_end() const { return abnormal_end_; }

 private:
  std::vector<std::string> command_;
  CapturedRun run_;
  std::string abnormal_end_;
};

struct PerfCall {
  Address from;
  Address to;
  size_t depth = 0;  // By perf's own stack, before the call.
};

struct PerfDecoding {
  std::map<int32_t, std::vector<PerfCall>> calls_by_tid;
  std::vector<std::string> errors;
  bool has_crashed = false;
};

// What `perf script --itrace=cre` makes of a recording.
PerfDecoding decode_with_perf(const Scratch& scratch, const std::string& path);

}  // namespace pt2calls::test
