#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "calltree/hindsight.h"
#include "calltree/parked_fibers.h"
#include "model/record.h"

namespace pt2calls {

// Where a stopped thread should go on.
struct Resumption {
  SiteId next = kNoSite;
  SiteId system_call = kNoSite;  // If it stopped at one, which the kernel may restart.
};

struct ThreadState {
  enum class Phase : uint8_t {
    kUnseen,  // Has not run, or not since an exec.
    kForked,  // Likewise, and `stack` is its parent's, with no records yet.
    kRunning,
    kInGap,
  };

  Stack stack;
  Phase phase = Phase::kUnseen;
  bool is_announced = false;
  Moment last_seen;
  Resumption resumption;

  GapKind gap_cause{};
  TracePosition gap_position;
  std::vector<Frame> frames_after_gap;
  SiteId bridging_site = kNoSite;  // The return address that the frames below a floating one await.
  std::optional<size_t> sighting_before_gap;  // In the first pass.

  std::vector<FunctionId> stubs_being_bound;
  std::optional<std::vector<Frame>> frames_before_transaction;
};

// What the stack rules work on: the current thread and moment, and the means to open and close
// frames. Every record is made here, which is what keeps the stream balanced.
class Scene {
 public:
  // The first pass has `notes` to write and no sink; the second has `look_ahead` to run the first.
  struct Pass {
    RecordSink* sink = nullptr;
    Hindsight* notes = nullptr;
    std::function<Hindsight()> look_ahead;
  };

  Scene(CodeTables& code, CodeFacts& facts, std::span<const Thread> threads, Pass pass);

  void select(ThreadId thread, int32_t cpu, uint64_t off_cpu_ns);
  void step_to(PerfTime time, uint64_t insns) {
    position_ = position_ + 1;
    now_.time = time;
    now_.insns = insns;
  }

  [[nodiscard]] CodeTables& code() const { return code_; }
  [[nodiscard]] CodeFacts& facts() const { return facts_; }
  [[nodiscard]] const Site& site(SiteId id) const { return code_.sites[id]; }
  [[nodiscard]] Role role_of(FunctionId function) const { return code_.functions[function].role; }
  [[nodiscard]] const Moment& now() const { return now_; }
  [[nodiscard]] TracePosition position() const { return position_; }

  [[nodiscard]] std::span<const Thread> threads() const { return threads_; }
  [[nodiscard]] const Thread& identity() const { return threads_[index_of(now_.thread)]; }
  ThreadState& state_of(ThreadId thread) { return states_[index_of(thread)]; }
  ThreadState& thread() { return *thread_; }
  Stack& stack() { return thread_->stack; }
  std::vector<Frame>& frames() { return thread_->stack.frames; }
  ParkedFibers& parked_fibers() { return parked_fibers_of(identity().pid); }
  ParkedFibers& parked_fibers_of(int32_t pid) { return parked_fibers_[pid]; }
  // Whether any thread has switched stacks so far.
  bool& has_fibers() { return has_fibers_; }

  [[nodiscard]] Hindsight* notes() const { return pass_.notes; }
  // Only in the second pass. The first call costs a whole pass over the trace.
  const Hindsight& hindsight();

  // Whether the function has appeared in a record and no rule has an interest in it.
  bool is_plain(FunctionId function) { return functions_[function] == Familiarity::kPlain; }
  bool has_appeared(FunctionId function) { return functions_[function] != Familiarity::kNew; }

  // The hot path, for plain functions and frames that are not watched.
  void enter_plain(const Frame& frame, ViaKind via, SiteId from) {
    frames().push_back(frame);
    write_edge(RecordKind::kEnter, frame, via, from, frame.is_resolver);
  }
  // For the most common frame of all.
  void call_plain(const Transfer& call) {
    Frame& frame = frames().emplace_back();
    frame.function = call.function;
    frame.return_site = call.return_site;
    frame.call_site = call.from;
    frame.since = position_;
    write_edge(RecordKind::kEnter, frame, ViaKind::kCall, call.from, false);
  }
  void exit_plain(ViaKind via) {
    write_edge(via == ViaKind::kJump ? RecordKind::kTailExit : RecordKind::kExit, frames().back(),
               via, kNoSite, false);
    frames().pop_back();
  }

  void enter(Frame frame, ViaKind via, SiteId from);
  void enter(const Frame& frame, ViaKind via) { enter(frame, via, frame.call_site); }
  void exit(ViaKind via);
  // Closes frames until `count` are left.
  void exit_to(size_t count, ViaKind via);
  // Closes all frames, and returns the stack as it was.
  Stack take_stack(ViaKind via);
  // Makes `stack` the thread's, and opens its frames. The thread must have none.
  void put_stack(Stack stack, ViaKind via);

  void write_gap(GapKind cause) {
    ++gaps_[index_of(cause)];
    write({.moment = now_, .kind = RecordKind::kGap, .cause = cause});
  }
  void write_mark(RecordKind kind, const Transfer& mark) {
    write({.moment = now_,
           .function = mark.function,
           .call_site = mark.to,
           .kind = kind,
           .is_patched = mark.is_patched});
  }
  void write_thread() { write({.moment = now_, .kind = RecordKind::kThread}); }
  void flush();
  [[nodiscard]] const GapCounts& gaps() const { return gaps_; }

 private:
  enum class Familiarity : uint8_t { kNew, kPlain, kSpecial };
  static constexpr size_t kBatch = 512;

  // Field by field and in place: a wide copy of what was just stored in parts stalls the processor.
  void write_edge(RecordKind kind, const Frame& frame, ViaKind via, SiteId site, bool is_resolver) {
    Record& record = records_[written_];
    record.moment = now_;
    record.function = frame.function;
    record.call_site = site;
    record.kind = kind;
    record.via = via;
    record.cause = {};
    record.guess = frame.is_guess;
    record.is_resolver = is_resolver;
    record.is_patched = false;
    if (++written_ == kBatch) [[unlikely]]
      flush();
  }
  void write(const Record& record) {
    records_[written_++] = record;
    if (written_ == kBatch) [[unlikely]]
      flush();
  }

  CodeTables& code_;
  CodeFacts& facts_;
  std::span<const Thread> threads_;
  Pass pass_;
  std::optional<Hindsight> hindsight_;
  std::vector<ThreadState> states_;
  std::map<int32_t, ParkedFibers> parked_fibers_;
  PerId<FunctionId, Familiarity> functions_;

  bool has_fibers_ = false;

  ThreadState* thread_ = nullptr;
  Moment now_;
  TracePosition position_;
  std::array<Record, kBatch> records_;
  size_t written_ = 0;
  GapCounts gaps_{};
};

}  // namespace pt2calls
