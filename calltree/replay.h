#pragma once

#include <vector>

#include "calltree/merger.h"
#include "calltree/record_writer.h"

namespace pt2calls {

// Writes the records of the calls in spans, which need no stack rule.
class SpanReplay {
 public:
  // If `direct` is not null, it gets the transfers, and no records are written.
  SpanReplay(RecordWriter& writer, TransferSink* direct, bool reports_kernel_visits)
      : writer_(writer), direct_(direct), reports_kernel_visits_(reports_kernel_visits) {}

  void set_stack(ThreadId thread, StackNumber stack) { threads_[thread].stack = stack; }
  void replay(const MergeStep& step);
  void replay_interleaved(const MergeStep& step);
  // Closes a thread's frames, if reading stops while it is in the middle of a span.
  void cut_short(const Moment& end);

 private:
  struct OpenFrames {
    std::vector<FunctionId> functions;  // From index 1; longer than is needed.
    size_t depth = 0;
    StackNumber stack{};
    ViaKind way_into_kernel = ViaKind::kInterrupt;  // The last one.

    FunctionId* top_with_room_for(size_t calls);
  };

  ViaKind* last_visit_of(OpenFrames& open) const {
    return reports_kernel_visits_ ? &open.way_into_kernel : nullptr;
  }
  template <typename Item, typename Write>
  void write_in_pieces(std::span<const Item> items, const Write& write);

  RecordWriter& writer_;
  TransferSink* direct_;
  bool reports_kernel_visits_;
  PerId<ThreadId, OpenFrames> threads_;
};

}  // namespace pt2calls
