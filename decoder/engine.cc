#include "decoder/engine.h"

namespace pt2calls {

void SegmentWork::fail(Failure failure, size_t first_doubtful, uint64_t insns) {
  // Wrong code shows late, so nothing since the trace last gave an address can be trusted.
  if (failure.cause == GapCause::kMismatch && !options.keeps_doubtful_transfers)
    transfers.resize(first_doubtful);
  transfers.push_back({.insns = insns, .kind = TransferKind::kGap, .cause = failure.cause});
  last_failure = failure;
}

void SegmentWork::count_lost_bytes(Failure failure, uint64_t bytes) {
  (failure.cause == GapCause::kMissingCode ? losses.missing_code[failure.module]
                                           : losses.mismatch) += bytes;
}

bool SegmentWork::cross_mark(Location location, FunctionId function, const AddressSpace& space,
                             uint64_t insns) {
  const bool is_patched = location.is_patched(space, options.patched);
  const auto add = [&](TransferKind kind) {
    transfers.push_back(
        {.insns = insns,
         .to = location.site(),
         .function = function,
         .kind = kind,
         .is_patched = is_patched,
         .edition = space.edition_of(location.image->module()).value_or(EditionId{})});
  };
  if (options.reported.sleds && location.sled() != nullptr) add(TransferKind::kMarker);
  if (options.reported.probes && location.is_probe()) add(TransferKind::kProbe);
  if (options.reported.instructions) add(TransferKind::kInstruction);
  return is_patched;
}

}  // namespace pt2calls
