#pragma once

#include <span>
#include <vector>

#include "filters/tail_call_nester.h"

namespace pt2calls {

// Follows the frames of a span's calls, by the rules of HopPlacer and TailCallNester.
class SpanFrames {
 public:
  struct Frame {
    const Transfer* enter = nullptr;
    FunctionId function{};
    SiteId site = kNoSite;
    bool is_nested = false;  // It lies on the function that jumped to it, and ends with that.

    [[nodiscard]] ViaKind via() const {
      return enter->kind == TransferKind::kCall ? ViaKind::kCall : ViaKind::kJump;
    }
  };

  SpanFrames(const CodeTables& code, bool nests_tail_calls)
      : code_(code), nests_tail_calls_(nests_tail_calls) {}

  [[nodiscard]] bool is_stub(FunctionId function) const {
    return code_.functions[function].role == Role::kPltStub;
  }

  // Calls `on_enter(frame, depth)` and `on_exit(frame, depth, transfer, via)`, where the span's
  // outermost calls have the depth 1. It stops, and returns false, as soon as one of them does.
  template <typename OnEnter, typename OnExit>
  bool follow(std::span<const Transfer> span, const OnEnter& on_enter, const OnExit& on_exit) {
    if (frames_.size() <= span.size()) frames_.resize(span.size() + 1);
    Frame* const below = frames_.data();
    Frame* top = below;
    const auto close = [&](const Transfer& exit, ViaKind via) {
      const Frame& frame = *top--;
      return on_exit(frame, static_cast<uint32_t>(&frame - below), exit, via);
    };
    for (const Transfer& transfer : span) {
      if (transfer.kind == TransferKind::kReturn) {
        do {
          if (!close(transfer, ViaKind::kReturn)) return false;
        } while (top[1].is_nested);
        continue;
      }
      Frame frame{&transfer, transfer.function, transfer.from};
      if (transfer.kind != TransferKind::kCall) {
        if (!transfer.moves_between_functions()) continue;
        const bool leaves_stub = is_stub(top->function);
        const NestedJump jump = nests_tail_calls_ ? nested_jump(top, leaves_stub, frame.function)
                                                  : NestedJump{.ending_frames = 1};
        if (leaves_stub) frame.site = top->site;
        frame.is_nested = jump.is_nested;
        for (uint32_t ended = 0; ended < jump.ending_frames; ++ended) {
          if (!close(transfer, jump.goes_back ? ViaKind::kReturn : ViaKind::kJump)) return false;
        }
      }
      *++top = frame;
      if (!on_enter(frame, static_cast<uint32_t>(top - below))) return false;
    }
    return true;
  }

 private:
  const CodeTables& code_;
  bool nests_tail_calls_;
  std::vector<Frame> frames_;
};

}  // namespace pt2calls
