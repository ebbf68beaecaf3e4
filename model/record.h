#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <tuple>

#include "model/call_id.h"
#include "model/code.h"
#include "model/kernel_instructions.h"
#include "model/options.h"
#include "model/thread.h"
#include "model/transfer.h"

namespace pt2calls {

enum class RecordKind : uint8_t {
  kEnter,
  kExit,
  kTailExit,
  kGap,
  kThread,
  kProbe,
  kPatchSite,
  kInstruction,
  // Both say that the top frame continues at `call_site`, perhaps in another inlined call. kLoop
  // adds that a backward branch led there. InlinedFrames turns both into enters and exits.
  kScope,
  kLoop,
  // With ViaKind::kCall, the thread runs XRay's hidden code from here until its next record. With
  // ViaKind::kReturn, the record only marks the end of such a period.
  kOverhead,
  // Has the thread's count of instructions at an edge of the chosen period. PeriodFilter takes it.
  kCheckpoint,
  // The thread leaves its own code by ViaKind::kSyscall or kInterrupt, at `call_site`, and comes
  // back. Only a reducer that asks for these gets them.
  kKernelEntry,
  kKernelReturn,
  kEvent,  // A sample of another event. EventPlacer makes these.
};

// The record for a transfer of the kind kScope, which has an origin only if it branches backwards.
inline RecordKind record_kind_of_scope(const Transfer& scope) {
  return scope.from == kNoSite ? RecordKind::kScope : RecordKind::kLoop;
}

// How a frame is entered or left.
enum class ViaKind : uint8_t {
  kCall,
  kJump,  // Tail exits use this too.
  kSignal,
  kStart,
  // Enters of frames that were open already.
  kInferred,
  kInherited,
  kResumed,
  // Exits.
  kReturn,
  kUnwind,
  kSuspend,
  kExec,
  kGap,  // Also for a call that ended unseen, outside the address filter.
  kEnd,
  // Used for the enter of an inlined call's first piece, and for the exit of every piece.
  kInline,
  // Enters of the kernel. A fault is an interrupt too.
  kSyscall,
  kInterrupt,
};
inline constexpr size_t kViaKinds = 16;

// Whether such a frame can begin between any two instructions.
constexpr bool is_asynchronous(ViaKind via) {
  return via == ViaKind::kSignal || via == ViaKind::kInterrupt;
}

constexpr bool counts_as_call(ViaKind via) {
  return via == ViaKind::kCall || via == ViaKind::kJump || via == ViaKind::kSignal ||
         via == ViaKind::kStart || via >= ViaKind::kInline;
}

// Whether an exit is the end of its call, and not only of what was seen of it.
constexpr bool ends_call(ViaKind via) {
  return via != ViaKind::kEnd && via != ViaKind::kGap && via != ViaKind::kSuspend &&
         via != ViaKind::kExec;
}

// Where and when a thread is.
struct Moment {
  PerfTime time;
  uint64_t insns = 0;
  uint64_t off_cpu_ns = 0;
  ThreadId thread{};
  int32_t cpu = kNoCpu;
};

inline ViaKind way_into_kernel(const Transfer& stop) {
  return stop.kind == TransferKind::kStop ? ViaKind::kSyscall : ViaKind::kInterrupt;
}

// Identifies a stack. A thread's own stack has the number of its ThreadId, or zero as a shorthand
// for that. Fibers and goroutines have the numbers after those of the threads.
enum class StackNumber : uint32_t {};

struct Record {
  Moment moment;
  FunctionId function{};
  // For an enter, this is the call, the jump or the interrupted instruction. For a mark, such as a
  // probe, it is the marked instruction.
  SiteId call_site = kNoSite;
  RecordKind kind = RecordKind::kEnter;
  ViaKind via = ViaKind::kCall;
  GapKind cause = GapKind::kOverflow;  // Of a gap.
  // A call is a guess, in every view, exactly if its enter or its exit has this.
  bool guess : 1 = false;
  // Of a guess: only the frame's start or end is unknown, and its place on the stack is certain.
  bool is_frame_proven : 1 = false;
  // Set on an enter if unknown frames may lie between this frame and the one below it.
  bool has_unknown_caller : 1 = false;
  // Set on an enter of the dynamic linker when it binds a PLT stub on first use.
  bool is_resolver : 1 = false;
  bool is_patched : 1 = false;  // Of a patch site or an instruction.
  // Set on an exit by `end` if only the chosen window ends, and the call goes on.
  bool goes_on : 1 = false;
  // Set on the exit of a nested tail callee that jumps back to a function of its chain.
  bool jumps_back : 1 = false;
  bool follows_root : 1 = false;  // Set on an enter if a root's tail calls have led to it.
  StackNumber stack{};            // Of an enter or an exit.

  // Of an instruction. As in Transfer, it is stored in `cause`.
  [[nodiscard]] uint8_t mapping_number() const { return static_cast<uint8_t>(cause); }
  void set_mapping_number(uint8_t number) { cause = static_cast<GapKind>(number); }
  // Of an event: its index among Meters::samples(). It is stored in `call_site`.
  [[nodiscard]] uint32_t sample_number() const { return index_of(call_site); }
  void set_sample_number(uint32_t number) { call_site = SiteId{number}; }
  [[nodiscard]] uint32_t stack_number() const {
    return stack == StackNumber{} ? index_of(moment.thread) : index_of(stack);
  }
  // The mark that `pt2calls record` leaves in the call that it has caught.
  [[nodiscard]] bool is_trigger() const {
    return kind == RecordKind::kProbe && via == ViaKind::kInterrupt;
  }
  [[nodiscard]] bool is_exit() const {
    return kind == RecordKind::kExit || kind == RecordKind::kTailExit;
  }
};

// Whether this enters code that only passes a call on: a stub, the resolver or a retpoline.
inline bool enters_hop(const Record& enter, const CodeTables& code) {
  const Role role = code.functions[enter.function].role;
  return enter.is_resolver || role == Role::kPltStub || role == Role::kThunk;
}

// What a view needs to know beside the records.
struct TraceContext {
  const CodeTables& code;
  CodeNotes& notes;
  std::span<const Thread> threads;
  bool has_time = false;
  bool has_off_cpu_time = false;
  bool simulated = false;
  // The name of the clock, if the records come from another tracer's log. Such logs have no
  // instruction counts.
  std::string_view log_clock;
  // Returns each thread's time off the CPU up to then. The function or its result may be empty.
  std::function<std::vector<uint64_t>(PerfTime)> off_cpu_totals_at;
  // Null unless the counts of instructions include both the kernel's and those of user space.
  const KernelInstructions* kernel_instructions = nullptr;

  [[nodiscard]] bool is_log() const { return !log_clock.empty(); }

  [[nodiscard]] std::string_view clock_name() const {
    if (!has_time) return "none";
    if (is_log()) return log_clock;
    return simulated ? "simulated" : "perf";
  }
  // Returns nanoseconds, or the thread's instruction count if the trace has no clock.
  [[nodiscard]] uint64_t reading_at(const Moment& moment) const {
    return has_time ? moment.time.value : moment.insns;
  }
  [[nodiscard]] const Thread& thread(ThreadId id) const { return threads[index_of(id)]; }
  [[nodiscard]] const Module& module_of(FunctionId function) const {
    return code.modules[code.functions[function].module];
  }
  // For sorting by name, with no ties.
  [[nodiscard]] auto order_of(FunctionId id) const {
    const Function& function = code.functions[id];
    return std::tuple(std::string_view(function.name), function.module, function.entry,
                      function.declaration_line, function.is_traced);
  }
  [[nodiscard]] bool is_inlined(FunctionId function) const {
    return code.functions[function].is_inlined;
  }
  // Whether this enter continues an inlined call that an earlier piece began.
  [[nodiscard]] bool is_later_piece(const Record& enter) const {
    return enter.via == ViaKind::kResumed && is_inlined(enter.function);
  }
  [[nodiscard]] uint64_t position_at(const Moment& moment) const {
    if (kernel_instructions != nullptr)
      return kernel_instructions->split(moment.thread, moment.insns).in_user_space;
    return is_log() ? moment.time.value : moment.insns;
  }
  [[nodiscard]] CallId id_of(const Record& enter) const;
};

// A transfer of a span, whose count of instructions is relative to `base`.
struct SpanTransfer {
  const Transfer* transfer = nullptr;
  const Moment* base = nullptr;
};

// Takes the transfers of spans in place of their records, which spares a simple export most of its
// work. A span begins with a call. A return or a jump exits the `function` of the thread's previous
// call, return or jump. Earlier times are raised to `not_before`.
class TransferSink {
 public:
  virtual ~TransferSink() = default;
  virtual void take(std::span<const Transfer> transfers, const Moment& base,
                    PerfTime not_before) = 0;
  virtual void take_interleaved(std::span<const SpanTransfer> transfers, PerfTime not_before) = 0;
};

struct SkippedSpan;

// Takes the records of all threads, in time order.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void consume(std::span<const Record> records) = 0;
  // Is called in place of the records of a span. Returns whether those could have mattered.
  virtual bool skip(SkippedSpan& /*span*/) { return true; }
  virtual void finish() = 0;
  // If this is false, only each thread's own records, and the first records of all threads, have to
  // be in time order.
  [[nodiscard]] virtual bool needs_order_between_threads() const { return true; }
  // Null if the sink needs the records of replayed spans. The frame below a span has its record
  // first. Nothing closes the frames of a span that a period cuts short, so a filter returns null.
  [[nodiscard]] virtual TransferSink* sink_for_spans() { return nullptr; }
  // Whether the sink can do without the records of spans, given their outlines.
  [[nodiscard]] virtual bool takes_outlines() const { return false; }
  // If it is not zero, the sink needs no more than this many of each thread's last finished calls.
  [[nodiscard]] virtual size_t last_calls_needed() const { return 0; }
};

inline constexpr std::string_view kSimulatedNotice =
    "simulated recording: the calls are real, the times are not";

inline constexpr std::string_view kFilterNotice =
    "filtered recording: instruction counts cover only the traced code";

// The spellings that the output formats use.
std::string_view name_of(RecordKind kind);
std::string_view name_of(ViaKind via);
std::string_view name_of(GapKind cause);

}  // namespace pt2calls
