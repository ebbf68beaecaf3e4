#pragma once

#include <algorithm>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Says which inlined call each site lies in, and remembers the answers.
class Scopes {
 public:
  struct Place {
    FunctionId function{};
    InlinedCallId call = kNotInlined;
    uint64_t address_bit = 0;  // One bit, chosen by a hash. It is zero until the rest is known.
  };

  explicit Scopes(const TraceContext& context)
      : context_(context), calls_(context.code.inlined_calls) {}

  Place place_of(SiteId site) {
    Place& place = places_[site];
    if (place.address_bit == 0) [[unlikely]]
      look_up(site, place);
    return place;
  }
  const InlinedCall& operator[](InlinedCallId id) const { return calls_[id]; }
  [[nodiscard]] uint32_t depth_of(InlinedCallId id) const {
    return id == kNotInlined ? 0 : calls_[id].depth;
  }
  // The innermost inlined call that both lie in.
  [[nodiscard]] InlinedCallId common_to(InlinedCallId a, InlinedCallId b) const {
    while (a != b) {
      InlinedCallId& deeper = depth_of(a) > depth_of(b) ? a : b;
      deeper = calls_[deeper].caller;
    }
    return a;
  }

 private:
  [[gnu::noinline]] void look_up(SiteId site, Place& place) {
    const Site& known = context_.code.sites[site];
    place = {known.function, context_.notes.inlined_call_at(site),
             uint64_t{1} << (known.address.value * 0x9e3779b97f4a7c15 >> 58)};
  }

  const TraceContext& context_;
  const Table<InlinedCallId, InlinedCall>& calls_;
  PerId<SiteId, Place> places_;
};

// Follows the inlined calls in one thread's real frames. Compilers interleave inlined bodies, so a
// call comes in pieces, of which the first is `inline` and the rest `resumed`.
//
//   loop:  a's first instruction     f > a    inline
//          one of f's own            f
//          a's last instruction      f > a    resumed
//          branch back to loop       f        a has had its turn, so its next piece is a new call
//
// Nothing in a trace says that an inlined call is over. A piece is taken for a new call if it
// begins where the call began, or where one of its pieces did and the frame has looped since.
class InlinedPieces {
 public:
  // `innermost` is the inlined call that the new frame is in already.
  void push_frame(FunctionId function, InlinedCallId innermost = kNotInlined) {
    const size_t first = frames_.empty() ? 0 : frames_.back().activations_end;
    frames_.push_back({function, innermost, 0, ++serials_, first, first});
  }
  void pop_frame() { frames_.pop_back(); }

  [[nodiscard]] InlinedCallId innermost() const { return frames_.back().innermost; }
  // Glue such as a retpoline runs in the frame of another function, and does not move it.
  [[nodiscard]] bool is_in(FunctionId function) const {
    return !frames_.empty() && frames_.back().function == function;
  }

  // Calls `leave(call)` for each inlined call of the top frame that lies within `outer`.
  template <typename Leave>
  void leave_to(InlinedCallId outer, const Scopes& scopes, const Leave& leave) {
    for (Frame& frame = frames_.back(); frame.innermost != outer;)
      leave(leave_innermost(frame, scopes));
  }

  // The top frame runs the instruction at `site`. This calls `leave(call)` for each inlined call
  // that it leaves, and then `enter(call, is_new)` for each that it enters.
  template <typename Leave, typename Enter>
  void move_to(SiteId site, const Scopes::Place& place, bool is_loop, const Scopes& scopes,
               const Leave& leave, const Enter& enter) {
    Frame& frame = frames_.back();
    uint32_t depth = scopes.depth_of(frame.innermost);
    const uint32_t new_depth = scopes.depth_of(place.call);
    if (to_enter_.size() < new_depth) [[unlikely]]
      to_enter_.resize(new_depth);
    const InlinedCall** next = to_enter_.data();
    InlinedCallId target = place.call;
    for (uint32_t target_depth = new_depth; target != frame.innermost;) {
      if (target_depth > depth) {
        *next = &scopes[target];
        target = (*next++)->caller;
        --target_depth;
      } else {
        leave(leave_innermost(frame, scopes));
        --depth;
      }
    }
    frame.loops += is_loop ? 1 : 0;
    frame.innermost = place.call;
    if (next == to_enter_.data()) return;
    uint64_t serial =
        target == kNotInlined ? frame.serial : activation_of(scopes[target], frame).serial;
    while (next != to_enter_.data()) {
      const InlinedCall& call = **--next;
      Activation& activation = activation_of(call, frame);
      const bool is_new = activation.callers_serial != serial || activation.first_start == site ||
                          (activation.loops_when_left != frame.loops &&
                           (activation.piece_starts & place.address_bit) != 0);
      if (is_new)
        activation = {.serial = ++serials_, .callers_serial = serial, .first_start = site};
      activation.piece_starts |= place.address_bit;
      serial = activation.serial;
      enter(call, is_new);
    }
  }

 private:
  // The state of the most recent execution of one inlined call in one real frame.
  struct Activation {
    uint64_t serial = 0;
    uint64_t callers_serial = 0;  // If this differs from the caller's serial, the entry is stale.
    uint64_t piece_starts = 0;    // One bit for the hashed start address of each piece.
    SiteId first_start = kNoSite;
    uint32_t loops_when_left = 0;
  };

  struct Frame {
    FunctionId function{};
    InlinedCallId innermost = kNotInlined;
    uint32_t loops = 0;
    uint64_t serial = 0;
    // The frame's activations start here, indexed by InlinedCall::number.
    size_t first_activation = 0;
    size_t activations_end = 0;
  };

  Activation& activation_of(const InlinedCall& call, Frame& frame) {
    const size_t index = frame.first_activation + call.number;
    frame.activations_end = std::max(frame.activations_end, index + 1);
    if (activations_.size() <= index) [[unlikely]]
      activations_.resize(index + 1);
    return activations_[index];
  }

  const InlinedCall& leave_innermost(Frame& frame, const Scopes& scopes) {
    const InlinedCall& call = scopes[frame.innermost];
    activations_[frame.first_activation + call.number].loops_when_left = frame.loops;
    frame.innermost = call.caller;
    return call;
  }

  std::vector<Frame> frames_;
  std::vector<Activation> activations_;
  std::vector<const InlinedCall*> to_enter_;
  uint64_t serials_ = 0;
};

}  // namespace pt2calls
