#include "decoder/engine.h"

namespace pt2calls {

void SegmentWork::fail(Failure failure, size_t first_doubtful, uint64_t insns) {
  // Wrong code shows late, so nothing since the trace last gave an address can be trusted.
  if (failure.cause == GapCause::kMismatch) transfers.resize(first_doubtful);
  transfers.push_back({.insns = insns, .kind = TransferKind::kGap, .cause = failure.cause});
  last_failure = failure;
}

void SegmentWork::count_lost_bytes(Failure failure, uint64_t bytes) {
  (failure.cause == GapCause::kMissingCode ? losses.missing_code[failure.module]
                                           : losses.mismatch) += bytes;
}

}  // namespace pt2calls
