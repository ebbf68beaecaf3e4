#include "decoder/engine.h"

#include <algorithm>
#include <optional>

namespace pt2calls {

void SegmentWork::fail(Failure failure, size_t first_doubtful, uint64_t insns) {
  // Wrong code shows late, so nothing since the trace last gave an address can be trusted.
  if (failure.cause == GapKind::kMismatch && !options.keeps_doubtful_transfers)
    transfers.resize(first_doubtful);
  transfers.push_back({.insns = insns, .kind = TransferKind::kGap, .cause = failure.cause});
  last_failure = failure;
}

bool SegmentWork::leaves_filter(const Run& run, Location target, Location run_end) const {
  if (run.end == RunEnd::kFiltered) return target == run_end;
  // By erratum SKL014 the packet lacks its address, and looks like that of a system call.
  if (run.end != RunEnd::kSystemCall || traced_ranges.empty()) return false;
  const std::optional<FileOffset> offset = target.image->file_offset(target.address);
  return std::ranges::none_of(traced_ranges, [&](const TracedRange& range) {
    return range.module == target.image->module() && offset && *offset - range.start < range.size;
  });
}

void SegmentWork::count_lost_bytes(Failure failure, uint64_t bytes) {
  if (failure.cause == GapKind::kFiltered) return;
  (failure.cause == GapKind::kMissingCode ? losses.missing_code[failure.module]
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
         .version = space.version_of(location.image->module()).value_or(CodeVersionId{})});
  };
  if (options.reported.sleds && location.sled() != nullptr) add(TransferKind::kMarker);
  if (options.reported.probes && location.is_probe()) add(TransferKind::kProbe);
  if (options.reported.instructions) add(TransferKind::kInstruction);
  return is_patched;
}

}  // namespace pt2calls
