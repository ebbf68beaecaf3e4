#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "simulator/run.h"

namespace pt2calls {

// A place in a file's code.
struct TruePlace {
  const MappedCode* code = nullptr;
  Address address;

  [[nodiscard]] FileOffset offset() const { return code->offset + (address - code->start); }
};

// A return address on a stack, or a signal's saved context.
struct TrueFrame {
  const TrueFrame* caller = nullptr;
  TruePlace site;  // The call, or the instruction that a signal interrupted.
  Address slot;    // Where it lies on the stack.
};

struct TrueCall {
  const TrueFrame* frame = nullptr;  // The one that this call made.
  TruePlace target;
  TruePlace return_address;
  uint64_t insns = 0;  // Its thread's, this call included.
  PerfTime time;
};

// Works out the stack at each call from the stack pointer alone: a frame lives until the stack
// pointer rises above it. This knows nothing of symbols or of the rules that it is to check.
//
// It takes a stack that a thread did not start on to be at least 60 KiB long, and to use no more.
class TrueStacks final : public RunSink {
 public:
  struct Thread {
    int32_t tid = 0;
    bool has_unseen_frames = false;  // It was running before the capture began.
    std::vector<TrueCall> calls;
  };

  void on_step(const Step& step) override;
  void on_action(const KernelAction& action) override;
  // Stamps the calls that follow.
  void set_time(PerfTime time) { time_ = time; }

  [[nodiscard]] const std::deque<Thread>& threads() const { return threads_; }

 private:
  struct StackRegion {
    Address low;
    Address high;
    const TrueFrame* top = nullptr;
    const TrueFrame* beneath = nullptr;  // On an alternate signal stack: what was interrupted.
  };
  struct Process {
    std::vector<const MappedCode*> code;
    std::vector<StackRegion> stacks;
  };
  struct Task {
    Thread* thread = nullptr;
    std::shared_ptr<Process> process;
    std::optional<size_t> stack;
    uint64_t insns = 0;
    Address next;
  };

  static TruePlace place_of(const Task& task, Address address);
  static StackRegion& move_to(Task& task, Address stack_pointer, bool drops_frames);
  Task& start_task(int32_t pid, int32_t tid);
  void on_signal(Task& task, Address stack_pointer);

  std::deque<Thread> threads_;
  std::deque<MappedCode> code_;
  std::deque<TrueFrame> frames_;
  std::map<int32_t, std::shared_ptr<Process>> processes_;
  std::map<int32_t, Task> tasks_;
  PerfTime time_;
};

}  // namespace pt2calls
