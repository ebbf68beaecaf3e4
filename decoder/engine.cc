#include "decoder/engine.h"

#include <algorithm>
#include <optional>

#include "decoder/run_placer.h"

namespace pt2calls {

void SegmentWork::fail(Failure failure, size_t first_doubtful, uint64_t insns) {
  // A mismatch is noticed only some time after the walk goes wrong, so nothing since the trace last
  // gave an address can be trusted.
  if (failure.cause == GapKind::kMismatch && !options.keeps_doubtful_transfers)
    transfers.set_size(first_doubtful);
  transfers.push_back({.insns = static_cast<uint32_t>(insns),
                       .from = failure.cause == GapKind::kMissingCode ? failure.at_return : kNoSite,
                       .kind = TransferKind::kGap,
                       .cause = failure.cause});
  last_failure = failure.again_at(kNoSite);
}

void SegmentWork::leave_filter(SiteId target, const CodeTables& code, uint64_t insns) {
  // Without the ranges, nothing says which calls have an inside that the trace lacks.
  if (target == kNoSite || !code.has_address_filter)
    return fail({GapKind::kFiltered}, transfers.size(), insns);
  transfers.push_back({.insns = static_cast<uint32_t>(insns),
                       .to = target,
                       .function = code.sites[target].function,
                       .kind = TransferKind::kLeftFilter});
}

uint64_t SegmentWork::skip_branches(size_t first, size_t end, uint64_t insns) {
  constexpr uint64_t kUsualInsnsPerBranch = 6;
  const uint64_t step = last_failure.cause == GapKind::kMissingCode ? kUsualInsnsPerBranch : 0;
  for (size_t branch = first; branch < end; ++branch)
    progress[branch] = static_cast<uint32_t>(insns += step);
  if (const uint64_t added = step * (end - first); added > 0)
    unseen.push_back({insns, added + (unseen.empty() ? 0 : unseen.back().total)});
  return insns;
}

void SegmentWork::take_out_unseen_insns(std::span<Transfer> of_run) {
  if (unseen.empty()) return;
  uint64_t total = 0;
  auto next = unseen.begin();
  for (Transfer& transfer : of_run) {
    for (; next != unseen.end() && next->count_after <= transfer.insns; ++next) total = next->total;
    transfer.insns -= static_cast<uint32_t>(total);
  }
  // A checkpoint may lie among the unseen instructions.
  for (size_t index = of_run.size(); index-- > 1;) {
    if (Transfer& before = of_run[index - 1]; before.kind == TransferKind::kCheckpoint)
      before.insns = std::min(before.insns, of_run[index].insns);
  }
  unseen.clear();
}

void SegmentWork::count_lost_bytes(Failure failure, uint64_t bytes) {
  if (failure.cause == GapKind::kFiltered) return;
  if (failure.is_too_new) {
    losses.unreadable_code += std::max<uint64_t>(bytes, 1);
    return;
  }
  (failure.cause == GapKind::kMissingCode ? losses.missing_code[failure.module]
                                          : losses.mismatch) += bytes;
}

PerfTime SegmentWork::time_at(size_t branch) const {
  const std::vector<TimeAnchor>& anchors = scanned.anchors;
  if (anchors.empty()) return perf_time_of(scanned.runs.front().earliest, config);
  const auto later = std::ranges::upper_bound(anchors, branch, {}, &TimeAnchor::branch);
  return perf_time_of((later == anchors.begin() ? later : std::prev(later))->time, config);
}

bool SegmentWork::cross_mark(Location location, FunctionId function, const AddressSpace& space,
                             uint64_t insns, size_t branch, SiteId site) {
  const Marks& marks = options.marks;
  const bool is_patched =
      is_in_kernel(location.address)
          ? marks.is_patch_site(location) && marks.overlay->is_patched_at(location, time_at(branch))
          : marks.is_patched(location, space);
  const auto add = [&](TransferKind kind) {
    transfers.push_back({.insns = static_cast<uint32_t>(insns),
                         .to = site == kNoSite ? location.site() : site,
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
