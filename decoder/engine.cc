#include "decoder/engine.h"

#include <algorithm>
#include <optional>

namespace pt2calls {

void SegmentWork::fail(Failure failure, size_t first_doubtful, uint64_t insns) {
  // Wrong code shows late, so nothing since the trace last gave an address can be trusted.
  if (failure.cause == GapKind::kMismatch && !options.keeps_doubtful_transfers)
    transfers.set_size(first_doubtful);
  transfers.push_back(
      {.insns = static_cast<uint32_t>(insns), .kind = TransferKind::kGap, .cause = failure.cause});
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
  const Marks& marks = options.marks;
  const bool is_patched = marks.is_patched(location, space);
  const auto add = [&](TransferKind kind) {
    transfers.push_back({.insns = static_cast<uint32_t>(insns),
                         .to = location.site(),
                         .function = function,
                         .kind = kind,
                         .is_patched = is_patched});
  };
  if (marks.reports_patch_sites && marks.is_patch_site(location)) add(TransferKind::kPatchSite);
  if (marks.is_reported_probe(location)) add(TransferKind::kProbe);
  if (marks.lists(function)) add(TransferKind::kInstruction);
  return is_patched;
}

}  // namespace pt2calls
