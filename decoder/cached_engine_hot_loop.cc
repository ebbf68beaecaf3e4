#include <algorithm>

#include "decoder/cached_engine.h"

namespace pt2calls {

// The hot loop. It returns when the run has no more traced branches, or before a block that needs
// anything unusual. While a traced branch lies ahead, every block runs to its end. It is one
// function so that its variables stay in registers.
template <bool kKeepsTrail>
// NOLINTNEXTLINE(readability-function-cognitive-complexity)
void CachedEngine::follow_common_blocks(const Run& run) {
  const std::byte* const base = graph_.base();
  const TracedBranch* const branches = work_->scanned.branches.data();
  uint32_t* const progress = work_->progress.data();
  const size_t end = next_special_branch(run);
  TransferList& transfers = work_->transfers;
  Transfer* out = transfers.end();
  Transfer* const out_end = transfers.begin() + transfers.capacity();
  const Transfer* trusted_end = nullptr;
  Cursor at = at_;
  BlockId id = graph_.id_of(*at.block);

  const auto follow = [&](const BlockLink& link) {
    at.link = &link;
    id = link.load(std::memory_order_acquire);
  };
  uint32_t* trail = nullptr;
  const uint32_t* trusted_trail_end = nullptr;
  const uint32_t* last_room_in_trail = nullptr;
  if constexpr (kKeepsTrail) {
    // Each traced branch needs up to two words. Their room is reserved here, because the loop
    // does not check for room at a conditional branch.
    constexpr size_t kRoomForDirectBranches = 4096;
    trail = work_->trail->room_for((2 * (std::max(end, at.branch) - at.branch)) +
                                   kRoomForDirectBranches + 1);
    last_room_in_trail = trail + kRoomForDirectBranches;
  }
  const auto note = [&](uint32_t word) {
    if constexpr (kKeepsTrail) *trail++ = word;
  };
  const auto use_branch = [&] {
    progress[at.branch++] = static_cast<uint32_t>(at.insns);
    at.branches_without_trace = 0;
  };

  while (at.branch < end) {
    const TracedBranch branch = branches[at.branch];
    const Ending ending = ending_of(id);
    if (ending == Ending::kConditional) [[likely]] {
      if (branch == TracedBranch::kTip) [[unlikely]]
        break;
      // Each iteration waits for the block id that the previous one loads, so the rest of the
      // address is computed first. The empty asm keeps the compiler from putting these additions
      // in another order.
      const std::byte* links = base + (index_of(branch) * sizeof(BlockLink));
      asm("" : "+r"(links));
      at.insns += reinterpret_cast<const Block*>(base + index_of(id))->insns;
      note(BlockTrail::word_for(id) + index_of(branch));
      use_branch();
      follow(*reinterpret_cast<const BlockLink*>(links + index_of(id)));
      continue;
    }
    if (out == out_end) [[unlikely]]
      break;
    if (kKeepsTrail && trail >= last_room_in_trail + (2 * (at.branch - at_.branch))) [[unlikely]]
      break;
    const uint32_t word = BlockTrail::word_for(id);
    const auto& block = *reinterpret_cast<const TransferBlock*>(base + offset_of(id));
    // The time is left for spread_time() to fill in.
    const auto write = [&](TransferKind kind, SiteId to, FunctionId function) {
      out->insns = static_cast<uint32_t>(at.insns);
      out->from = block.from;
      out->return_site = block.return_site;
      out->to = to;
      out->function = function;
      out->kind = kind;
      out->cause = {};
      out->is_patched = out->is_uneventful = false;
      ++out;
    };
    const auto is_endless = [&](const Block& passed) {
      return (at.branches_without_trace += passed.direct_branches) > kMostBranchesWithoutTrace;
    };
    if (ending == Ending::kCall) {
      at.insns += block.insns;
      note(word);
      write(TransferKind::kCall, block.to, block.function);
      returns_.push({block.next.data(), block.return_site, block.return_function});
      follow(block.next[1]);
      if (is_endless(block)) [[unlikely]]
        break;
    } else if (ending == Ending::kReturn && branch == TracedBranch::kTaken) {
      const ReturnStack::Entry caller = returns_.pop();
      if (caller.link == nullptr) [[unlikely]]
        break;
      at.insns += block.insns;
      note(word);
      write(TransferKind::kReturn, caller.site, caller.function);
      use_branch();
      follow(*caller.link);
    } else if (can_end_with_tip(ending) && branch == TracedBranch::kTip) {
      const BlockEntry* const target = addresses_.recent(at.tip->address, *space_);
      if (target == nullptr) [[unlikely]]
        break;
      ++at.tip;
      id = target->block;
      at.insns += block.insns;
      note(word);
      if (ending == Ending::kReturn) {
        returns_.pop();  // Unlike libipt, and like perf, this pops at an uncompressed return too.
        write(TransferKind::kReturn, target->site, target->function);
      } else {
        if (ending == Ending::kIndirectCall) {
          write(TransferKind::kCall, target->site, target->function);
          returns_.push({block.next.data(), block.return_site, block.return_function});
        } else if (target->function != block.function) {
          write(TransferKind::kIndirectJump, target->site, target->function);
        }
        note(BlockTrail::kTargetNote | index_of(target->site));
        late_tips_.note_tip(static_cast<uint32_t>(at.branch), run);
      }
      trusted_end = out;
      trusted_trail_end = trail;
      use_branch();
    } else if (ending == Ending::kOnward) {
      const Block& small = *reinterpret_cast<const Block*>(base + offset_of(id));
      at.insns += small.insns;
      note(word);
      follow(small.next[0]);
      if (is_endless(small)) [[unlikely]]
        break;
    } else if (ending == Ending::kLeave || ending == Ending::kReportInstruction) {
      at.insns += block.insns;
      note(word);
      write(ending == Ending::kLeave ? TransferKind::kJump : TransferKind::kInstruction, block.to,
            block.function);
      follow(block.next[0]);
      if (is_endless(block)) [[unlikely]]
        break;
    } else if (ending == Ending::kReportScope) {
      at.insns += block.insns;
      note(word);
      write(TransferKind::kScope, block.to, block.function);
      follow(block.next[0]);
      if (is_endless(block)) [[unlikely]]
        break;
    } else {
      break;
    }
  }
  transfers.set_size(out - transfers.begin());
  if (trusted_end != nullptr) trusted_transfers_ = trusted_end - transfers.begin();
  if constexpr (kKeepsTrail) {
    const uint32_t* const first_word = work_->trail->words().data();
    work_->trail->set_size(trail - first_word);
    if (trusted_end != nullptr) trusted_trail_ = trusted_trail_end - first_word;
    is_out_of_trail_ = trail >= last_room_in_trail + (2 * (at.branch - at_.branch));
  }
  at_ = at;
  at_.block = &graph_[id];
}

template void CachedEngine::follow_common_blocks<false>(const Run& run);
template void CachedEngine::follow_common_blocks<true>(const Run& run);

}  // namespace pt2calls
