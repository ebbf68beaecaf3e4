#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "simulator/perf_writer.h"
#include "simulator/simulated_clock.h"
#include "simulator/trace_unit.h"

namespace pt2calls {

// Plays a run on simulated CPUs under a simulated kernel, and writes the perf.data that would
// result. One clock serves all CPUs, and one thread moves at a time: the others stall meanwhile.
class Machine final : public RunSink {
 public:
  struct Totals {
    uint64_t insns = 0;
    uint64_t calls = 0;
  };

  Machine(const Encoding& encoding, std::vector<std::string> command, OutputFile& out);

  void on_step(const Step& step) override;
  void on_action(const KernelAction& action) override;
  [[nodiscard]] std::optional<Tsc> clock() const override { return now_; }
  void finish();

  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] PerfTime now() const { return simulated::kClock.to_perf_time(now_); }

 private:
  struct Task;

  // With one buffer for each thread, each thread has a Cpu to itself.
  struct Cpu {
    Cpu(const Encoding& encoding, Dice& dice, const Tsc& now, const TraceUnit::Range& filter)
        : unit(encoding, dice, now, filter) {}

    TraceUnit unit;
    perf::Auxtrace next_chunk;
    uint64_t reported = 0;  // Bytes that AUX records have covered.
    Task* task = nullptr;
    uint64_t loss_ends = 0;  // In instructions of the whole run.
    bool loss_is_overflow = false;
  };

  struct Task {
    int32_t pid = 0;
    int32_t tid = 0;
    Cpu* cpu = nullptr;
    Cpu* last_cpu = nullptr;
  };

  Task& task_with(int32_t pid, int32_t tid);
  Cpu& add_cpu(int32_t number, int32_t tid);
  [[nodiscard]] RecordOrigin origin_on(const Cpu& cpu) const;
  void spend_in_kernel();

  Cpu& choose_cpu(const Task& task);
  Cpu& put_on_cpu(Task& task);
  void switch_to(Cpu& cpu, Task* next);
  void stop_tracing(Cpu& cpu, bool is_truncated);
  void return_to_user_code(Task& task, const Step& step);
  void lose_trace_now_and_then(Cpu& cpu);
  void add_mapping(const RecordOrigin& origin, const MappedCode& code);
  void write_chunk(Cpu& cpu, size_t size);

  void apply(Task& task, const KernelAction::Attach& attach);
  void apply(Task& task, const KernelAction::Exec& exec);
  void apply(Task& task, const KernelAction::Rename& rename);
  void apply(Task& task, const MappedCode& code);
  void apply(Task& task, const KernelAction::Fork& fork);
  void apply(Task& task, const KernelAction::Signal& signal);
  void apply(Task& task, const KernelAction::Exit& exit);

  Encoding encoding_;
  Dice dice_;
  PerfWriter writer_;
  Tsc now_ = simulated::kBoot;
  TraceUnit::Range filter_;
  std::deque<Cpu> cpus_;
  std::map<int32_t, Task> tasks_;
  Task* last_task_ = nullptr;
  bool has_run_a_task_ = false;
  Totals totals_;
  uint64_t next_interrupt_;
  uint64_t next_overflow_;
  uint64_t next_truncation_;
};

}  // namespace pt2calls
