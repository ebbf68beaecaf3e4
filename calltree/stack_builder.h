#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "calltree/entered_functions.h"
#include "calltree/parked_fibers.h"
#include "calltree/record_writer.h"
#include "model/losses.h"

namespace pt2calls {

struct ThreadState {
  enum class Phase : uint8_t {
    kUnseen,  // Has not run, or not since an exec.
    kForked,  // Has just been forked, and may go on with the frames in `inherited`.
    kRunning,
    kInMissingCode,  // In a gap, with the call that leads into it as the top frame.
    kInGap,
  };

  Stack stack;
  Stack inherited;  // The parent's stack at the fork. These frames have no records yet.
  // The stack that the next frame opens on if the thread has no frames. kNoStack means the thread's
  // own stack.
  StackNumber stack_number = kNoStack;
  Stack scheduler_stack;  // Go's scheduler frames, kept while the thread runs a goroutine.
  StackNumber scheduler_stack_number = kNoStack;
  // While OCaml passes an effect on, the frames from this one up belong to its continuation.
  std::optional<size_t> reperforming_frame;
  Phase phase = Phase::kUnseen;
  bool is_announced = false;
  bool has_had_gap = false;
  bool has_inferred_frames = false;
  bool has_returned_to_kernel = false;  // An iret has just returned to kernel code.
  bool is_guessing = false;  // The decoder is guessing, so each frame that opens is a guess.
  bool has_guessed = false;  // The decoder has guessed since the thread was last in the kernel.
  Resumption resumption;
  // Where the parent resumes after the fork. It is kept while the new thread is in the kernel.
  std::optional<Resumption> resumption_after_fork;

  GapKind gap_cause{};
  TracePosition gap_position;
  PerfTime gap_time;  // Zero if it is not known.
  uint64_t off_cpu_ns_before_gap = 0;
  bool has_missed_code = false;
  // These five are kept only once it has.
  absl::flat_hash_map<size_t, FunctionId> unseen_callees;  // By the index of their frames.
  // For a function that has seemed to be a callback, the known function that it then returned to.
  absl::flat_hash_map<FunctionId, FunctionId> true_callers;
  absl::flat_hash_set<FunctionId> callbacks;  // Those that last returned into missing code.
  absl::flat_hash_map<FunctionId, TracePosition> last_enters;
  absl::flat_hash_set<FunctionId> recursive_functions;
  uint64_t lost_insns = 0;  // An estimate, over all its gaps.
  std::vector<Frame> frames_after_gap;

  // For each function that untraced code has called, the fewest frames that were below it.
  absl::flat_hash_map<FunctionId, size_t> least_depths;
  bool has_just_dropped_frames = false;

  std::vector<FunctionId> stubs_being_bound;
  std::optional<std::vector<Frame>> frames_before_transaction;
};

// What became of the excursions under which a function from further out was called again.
struct ExcursionFates {
  absl::flat_hash_set<TracePosition> without_return;  // By Excursion::left_at.
  absl::flat_hash_set<FunctionId> recursive;  // The untraced functions that did return from one.
};

struct ProcessState {
  ParkedFibers parked_fibers;
  bool has_switched_stacks = false;
};

// The stacks of all threads, and the means to open and close the current thread's frames. Every
// record of a stack rule is made here, which is what keeps the stream balanced.
class StackBuilder {
 public:
  struct Output {
    RecordWriter& records;
    EnteredFunctions& entered;
    GapCounts& gaps;
    UnexplainedTransfers& unexplained;
  };

  StackBuilder(const CodeTables& code, CodeFacts& facts, std::span<const Thread> threads,
               Output& output)
      : code_(code),
        facts_(facts),
        threads_(threads),
        output_(&output),
        states_(threads.size()),
        stack_count_(static_cast<uint32_t>(threads.size())) {
    for (const Thread& thread : threads) ++threads_left_[thread.pid];
  }

  // A copy that writes nothing, on which to try out what comes later.
  [[nodiscard]] StackBuilder silent_copy() const;
  // Makes this builder note in `fates` how excursions end.
  void collect(ExcursionFates& fates) { fates_ = &fates; }

  // If the thread is a guess, so is every frame that opens or closes at this moment.
  void move_to(const Moment& moment, TracePosition position, bool is_thread_guessed = false) {
    now_ = moment;
    is_thread_guessed_ = is_thread_guessed;
    position_ = position;
  }

  [[nodiscard]] const CodeTables& code() const { return code_; }
  [[nodiscard]] CodeFacts& facts() const { return facts_; }
  [[nodiscard]] const Site& site(SiteId id) const { return code_.sites[id]; }
  [[nodiscard]] Role role_of(FunctionId function) const { return code_.functions[function].role; }
  [[nodiscard]] RuntimePart part_of(FunctionId function) const {
    return code_.functions[function].part;
  }
  [[nodiscard]] ThreadId thread_id() const { return now_.thread; }
  [[nodiscard]] uint64_t off_cpu_ns() const { return now_.off_cpu_ns; }
  ThreadProgress progress() { return {now_.insns + thread().lost_insns}; }
  [[nodiscard]] TracePosition position() const { return position_; }

  [[nodiscard]] const Thread& identity_of(ThreadId thread) const {
    return threads_[index_of(thread)];
  }
  [[nodiscard]] const Thread& identity() const { return identity_of(now_.thread); }
  ThreadState& state_of(ThreadId thread) { return states_[index_of(thread)]; }
  ThreadState& thread() { return state_of(now_.thread); }
  Stack& stack() { return thread().stack; }
  std::vector<Frame>& frames() { return stack().frames; }
  ProcessState& process_of(ThreadId thread) { return processes_[identity_of(thread).pid]; }
  ProcessState& process() { return process_of(now_.thread); }
  // Counts the current thread as ended. Returns whether it was the last of its process.
  bool leave_process() { return --threads_left_[identity().pid] == 0; }

  void enter(const Frame& frame, ViaKind via, SiteId from);
  void enter(const Frame& frame, ViaKind via) { enter(frame, via, frame.call_site); }
  // Opens a frame as a guess. Frames that we have not seen may lie between it and the top one.
  void enter_with_unknown_caller(FunctionId function, ViaKind via) {
    enter({.function = function, .is_guess = true, .has_unknown_caller = true, .since = position_},
          via);
  }
  void exit(ViaKind via);
  // Closes frames until `count` are left.
  void exit_to(size_t count, ViaKind via);
  // Closes all frames, and returns the stack as it was.
  Stack take_stack(ViaKind via);
  // Makes `stack` the thread's, and opens its frames. The thread must have none.
  void put_stack(Stack stack, ViaKind via);

  // Suspends the frames above the first `count`, and returns them.
  Stack take_frames_above(size_t count);
  StackNumber stack_number();
  StackNumber new_stack_number() { return StackNumber{stack_count_++}; }
  // Makes the next frame open on a new stack. The thread must have no frames.
  void begin_new_stack() { thread().stack_number = new_stack_number(); }

  void note_unexplained(FunctionId function);
  void note_no_return(TracePosition left_at) {
    if (fates_ != nullptr) fates_->without_return.insert(left_at);
  }
  void note_recursion(FunctionId untraced) {
    if (fates_ != nullptr) fates_->recursive.insert(untraced);
  }
  void name_after_stub(FunctionId target, FunctionId stub);
  void write_gap(GapKind cause);
  void write_mark(RecordKind kind, const Transfer& mark);
  void write_thread() { write({.moment = now_, .kind = RecordKind::kThread}); }

 private:
  void write(const Record& record) {
    if (output_ != nullptr) output_->records.write(record);
  }

  const CodeTables& code_;
  CodeFacts& facts_;
  std::span<const Thread> threads_;
  Output* output_;
  ExcursionFates* fates_ = nullptr;
  std::vector<ThreadState> states_;
  uint32_t stack_count_;
  std::map<int32_t, ProcessState> processes_;
  absl::flat_hash_map<int32_t, int32_t> threads_left_;  // By pid.
  Moment now_;
  TracePosition position_;
  bool is_thread_guessed_ = false;
};

}  // namespace pt2calls
