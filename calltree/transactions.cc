// A TSX abort undoes the calls and the returns since the transaction began.

#include <algorithm>

#include "calltree/rules.h"

namespace pt2calls {

void on_transaction(Scene& scene, const Transfer& change) {
  ThreadState& thread = scene.thread();
  const std::optional<std::vector<Frame>> before =
      std::exchange(thread.frames_before_transaction, std::nullopt);
  thread.resumption = {.next = change.kind == TransferKind::kTsxAbort ? kNoSite : change.to};
  if (change.kind == TransferKind::kTsxBegin) thread.frames_before_transaction = scene.frames();
  if (change.kind != TransferKind::kTsxAbort || !before) return;

  const auto undone =
      std::ranges::mismatch(*before, scene.frames(), {}, &Frame::since, &Frame::since).in1;
  scene.exit_to(undone - before->begin(), ViaKind::kUnwind);
  std::for_each(undone, before->end(),
                [&](const Frame& frame) { scene.enter(frame, ViaKind::kResumed); });
}

}  // namespace pt2calls
