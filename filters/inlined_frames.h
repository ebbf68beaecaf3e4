#pragma once

#include <vector>

#include "filters/filter.h"
#include "filters/inlined_pieces.h"
#include "filters/scope_notes.h"

namespace pt2calls {

// Opens a frame for each piece of an inlined call that the running instruction belongs to.
class InlinedFrames final : public Filter {
 public:
  InlinedFrames(const TraceContext& context, RecordSink& next) : Filter(next), scopes_(context) {}

  // A span with a ScopeNote is passed on in parts, between the records of its edges.
  bool skip(SkippedSpan& span) override;

 private:
  struct RealFrame {
    StackNumber stack{};
    // How the frame was entered. Reset once its position is known.
    ViaKind first_via = ViaKind::kCall;
    bool is_guess = false;
  };

  struct ThreadState {
    InlinedPieces pieces;
    std::vector<RealFrame> frames;
    size_t frames_in_gap = 0;  // How many of the outermost frames a gap has marked as guesses.
  };

  void take(const Record& record) override;
  void on_enter(const Record& enter, ThreadState& thread);
  void on_exit(const Record& exit, ThreadState& thread);
  Record& keep_edge(const InlinedCall& call, ViaKind via, const Moment& moment,
                    const RealFrame& frame);
  void keep_enter(const InlinedCall& call, bool is_new, const Moment& moment,
                  const RealFrame& frame);
  void move_to(SiteId site, bool is_loop, const Moment& moment, ThreadState& thread);
  void leave_all(const Moment& moment, ViaKind via, ThreadState& thread);
  void skip_in_parts(const SkippedSpan& span, ThreadState& thread);

  Scopes scopes_;
  PerId<ThreadId, ThreadState> threads_;
  ScopeNote note_;
};

}  // namespace pt2calls
