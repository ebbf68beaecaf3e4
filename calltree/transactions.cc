// A TSX abort undoes the calls and the returns since the transaction began.
//
//   xbegin in lock              main > lock
//   lock returns, call work     main > work
//   abort                       main > lock: work is unwound, and lock is resumed

#include <algorithm>

#include "calltree/rules.h"

namespace pt2calls {

void on_transaction(StackBuilder& stacks, const Transfer& change) {
  ThreadState& thread = stacks.thread();
  const std::optional<std::vector<Frame>> before =
      std::exchange(thread.frames_before_transaction, std::nullopt);
  thread.resumption = {.next = change.kind == TransferKind::kTsxAbort ? kNoSite : change.to};
  if (change.kind == TransferKind::kTsxBegin) thread.frames_before_transaction = stacks.frames();
  if (change.kind != TransferKind::kTsxAbort || !before) return;

  const auto undone =
      std::ranges::mismatch(*before, stacks.frames(), {}, &Frame::since, &Frame::since).in1;
  stacks.exit_to(undone - before->begin(), ViaKind::kUnwind);
  std::for_each(undone, before->end(),
                [&](const Frame& frame) { stacks.enter(frame, ViaKind::kResumed); });
}

}  // namespace pt2calls
