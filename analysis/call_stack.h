#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <vector>

#include "analysis/reducer.h"

namespace pt2calls {

// A copy of a frame that other threads may read, and that leads to copies of the frames below it.
struct SharedFrame {
  SharedFrame(const Call& its_call, std::shared_ptr<const SharedFrame> its_parent)
      : call(its_call), parent(std::move(its_parent)) {}
  SharedFrame(const SharedFrame&) = delete;
  SharedFrame& operator=(const SharedFrame&) = delete;
  ~SharedFrame();

  Call call;
  std::shared_ptr<const SharedFrame> parent;
};

// One thread's open calls. This is where an enter and an exit become a Call for a reducer.
class CallStack {
 public:
  // What the exit says of a call.
  struct Exit {
    Cost now;
    uint64_t insns = 0;  // The thread's true count, with any overhead.
    ViaKind via = ViaKind::kReturn;
    bool is_guess = false;
    bool jumps_back = false;  // As in Record.
  };

  CallStack() = default;
  CallStack(CallStack&&) noexcept = default;
  CallStack& operator=(CallStack&&) noexcept = default;

  // Returns the place of the next call, whose `enter`, `start` and `is_guess` the caller has to set
  // before open(). Building a call elsewhere and copying it would stall the processor.
  Call& next() {
    if (next_ == std::to_address(calls_.end())) [[unlikely]]
      make_room(calls_.size() + 1);
    return *next_;
  }

  void open(uint64_t order, std::derived_from<Reducer> auto& reducer) {
    const Call* const parent = top();
    Call& call = *next_++;
    const Record& enter = call.enter;
    call.of_callees = {};
    call.order = order;
    call.has_caller = parent != nullptr && !enter.has_unknown_caller;
    if (parent != nullptr) call.caller = parent->function();
    call.has_gap = call.is_trigger = call.is_borrowed = false;
    if (enter.via == ViaKind::kJump && tail_exit_.insns == enter.moment.insns) {
      call.has_caller = true;
      call.caller = tail_exit_.function;
    }
    reducer.open(call, parent);
  }

  void close(const Exit& exit, std::derived_from<Reducer> auto& reducer) {
    Call& call = *--next_;
    Call* const parent = top();
    call.cost = exit.now - call.start;
    // The kernel writes its switch records a little before and after the switch itself, so by them
    // the innermost frames of the scheduler would wait for longer than they last.
    call.cost.off_cpu_ns = std::min(call.cost.off_cpu_ns, call.cost.ns);
    call.exit_via = exit.via;
    call.has_guessed_exit = exit.is_guess;
    call.is_guess |= exit.is_guess;
    if (parent != nullptr) parent->of_callees += call.cost;
    if (exit.via == ViaKind::kJump || exit.jumps_back) tail_exit_ = {exit.insns, call.function()};
    reducer.add(call, parent);
  }

  [[nodiscard]] Call* top() { return next_ == calls_.data() ? nullptr : next_ - 1; }
  [[nodiscard]] std::span<Call> frames() { return {calls_.data(), next_}; }

  // Makes the stack a borrowed copy of these frames, to which it must come back before this is
  // called again. The cost is that of the frames in which they differ from those borrowed before.
  // They leave no flag set in the `enter` of a later call.
  void borrow(const SharedFrame* innermost, Reducer& reducer);

 private:
  struct TailExit {
    uint64_t insns = UINT64_MAX;
    FunctionId function{};
  };

  void make_room(size_t frames);

  std::vector<Call> calls_;  // Longer than is needed. Each has its depth set once and for all.
  Call* next_ = nullptr;
  TailExit tail_exit_;  // The last one.
};

}  // namespace pt2calls
