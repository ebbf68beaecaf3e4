#include "decoder/cached_engine.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace pt2calls {

void CachedEngine::begin_segment(SegmentWork& work) {
  work_ = &work;
  returns_.clear();
  late_tips_.begin_segment(work);
  search_.begin_segment();
  recent_callers_.start_at(work.transfers.size());
  has_left_filter_ = has_guessed_returns_ = has_lost_calls_ = false;
}

uint64_t CachedEngine::walk(const Run& run, const AddressSpace& space) {
  space_ = first_space_ = &space;
  guess_until_.reset();
  if (follows_loss(run)) forget_calls();
  at_ = {.branch = run.first_branch, .tip = work_->scanned.tips.data() + run.first_tip};
  std::optional<BlockEntry> start = addresses_.at(run.start.value_or(Address{}), space);
  if (std::exchange(has_left_filter_, false)) follow_way_into_filter(start->site);
  while (start) {
    const std::optional<Failure> failure = walk_from(*start, run);
    if (!failure) break;
    fail(*failure);
    start = guess_caller(*failure, run);
    if (!start) start = skip_to_known_code(run);
  }
  skip_to(run.end_branch);
  return at_.insns;
}

void CachedEngine::add_to_trail(uint32_t word) {
  if (work_->trail != nullptr) work_->trail->add(word);
}

void CachedEngine::run_through(const Block& block, bool is_taken) {
  at_.insns += block.insns;
  add_to_trail(BlockTrail::word_for(graph_.id_of(block), is_taken));
}

// The next branch at which the run or a guess ends, or the mappings change.
size_t CachedEngine::next_special_branch(const Run& run) const {
  uint32_t next = std::min(run.end_branch, guess_until_.value_or(run.end_branch));
  if (!work_->remappings.empty()) next = std::min(next, work_->remappings.front().branch);
  return next;
}

std::optional<Failure> CachedEngine::walk_from(const BlockEntry& start, const Run& run) {
  at_.block = &graph_[start.block];
  if (at_.block->ending == Ending::kNoCode) {
    if (at_.branch == run.end_branch && run.end == RunEnd::kLost) return std::nullopt;
    return failure_at(*at_.block);
  }
  if (guess_until_) add(TransferKind::kGuessesBegin, kNoSite, start);
  add(TransferKind::kStart, kNoSite, start);
  trust_all_so_far();
  at_.branches_without_trace = 0;
  while (
      work_->trail == nullptr ? follow_common_blocks<false>(run) : follow_common_blocks<true>(run),
      at_.branch < run.end_branch) {
    if (end_guess_at(at_.branch) || work_->follow_remappings(at_.branch, space_) ||
        follow_rare_block(run))
      continue;
    if (lacks_only_late_tip(run)) return std::nullopt;
    if (ends_with_late_tip(run)) return end_with_branch(run);
    return failure_at(*at_.block);
  }
  finish_branch();
  if (at_.block->ending != Ending::kNoCode) end_guess_at(run.end_branch);
  return run.end == RunEnd::kLost ? std::nullopt : follow_to_end(run);
}

// Handles whatever made the hot loop stop. Returns false if the code does not fit the trace.
bool CachedEngine::follow_rare_block(const Run& run) {
  const Block& block = *at_.block;
  if (work_->transfers.size() == work_->transfers.capacity()) {
    work_->transfers.grow();
    return true;
  }
  if (at_.branches_without_trace > kMostBranchesWithoutTrace) return false;
  if (std::exchange(is_out_of_trail_, false)) return true;
  if (!needs_packet(block)) return follow_without_trace();
  const auto place = static_cast<uint32_t>(at_.branch);
  const bool has_tip = work_->scanned.branches[place] == TracedBranch::kTip;
  if (has_tip && can_end_with_tip(block.ending) &&
      addresses_.recent(at_.tip->address, *space_) == nullptr) {
    addresses_.at(at_.tip->address, *space_);
    return true;
  }
  const bool is_indirect = needs_target(block);
  if (is_indirect && !has_tip && late_tips_.move_back_to(place, run)) return true;
  if (block.ending == Ending::kFar && !has_tip) return false;
  run_through(block);
  if (block.ending == Ending::kConditional || !has_tip) return false;
  if (is_indirect) late_tips_.note_tip(place, run);
  branch_to(at_.tip++->address);
  trust_all_so_far();
  work_->progress[at_.branch++] = static_cast<uint32_t>(at_.insns);
  at_.branches_without_trace = 0;
  return true;
}

bool CachedEngine::needs_packet(const Block& block) {
  if (block.ending == Ending::kJitCall) return needs_trace(graph_.origin_of(block).ending.flow);
  return block.ending == Ending::kFar || block.ending == Ending::kConditional ||
         can_end_with_tip(block.ending);
}

// For a block that needs a packet: whether it ends with an indirect call or jump.
bool CachedEngine::needs_target(const Block& block) {
  return block.ending != Ending::kConditional && block.ending != Ending::kReturn;
}

bool CachedEngine::lacks_only_late_tip(const Run& run) {
  const Block& block = *at_.block;
  return needs_packet(block) && needs_target(block) &&
         late_tips_.may_be_lost(static_cast<uint32_t>(at_.branch), run);
}

// The TIP of a system call, or of the kernel's return from one, ends its run. If it came late, the
// last TNT bits before it belong to the next run.
bool CachedEngine::ends_with_late_tip(const Run& run) {
  return at_.block->ending == Ending::kFar &&
         late_tips_.hand_bits_to_next_run(static_cast<uint32_t>(at_.branch), run);
}

// Passes a block that needs no packet. False if it has no valid code, or in an endless loop.
bool CachedEngine::follow_without_trace() {
  const Block& block = *at_.block;
  run_through(block);
  switch (block.ending) {
    case Ending::kUnlinked:
      at_.block = &graph_[graph_.fill(*at_.link)];
      return true;
    case Ending::kReportInstruction:
    case Ending::kPatchOrProbe: {
      const bool is_patched = work_->cross_mark(locate(with_transfer(block).to, symbolizer_),
                                                with_transfer(block).function, *first_space_,
                                                at_.insns, at_.branch, with_transfer(block).to);
      move_along(block.next[is_patched ? 1 : 0]);
      return true;
    }
    case Ending::kJitJump:
      jump(addresses_.at(graph_.origin_of(block).jit_target, *space_), TransferKind::kJump,
           block.from, with_transfer(block).function);
      return true;
    case Ending::kLeave:
    case Ending::kReportScope:
      add(block.ending == Ending::kLeave ? TransferKind::kJump : TransferKind::kScope, block.from,
          {.site = with_transfer(block).to, .function = with_transfer(block).function});
      [[fallthrough]];
    case Ending::kOnward:
      move_along(block.next[0]);
      break;
    case Ending::kCall:
      call({.site = with_transfer(block).to, .function = with_transfer(block).function});
      move_along(block.next[1]);
      break;
    case Ending::kJitCall:
      call(successor(block, true));
      break;
    default:
      return false;
  }
  return (at_.branches_without_trace += block.direct_branches) <= kMostBranchesWithoutTrace;
}

// A branch that leaves its function or scope has a block of its own, which the hot loop may stop
// before.
void CachedEngine::finish_branch() {
  while (at_.block->ending == Ending::kUnlinked || at_.block->ending == Ending::kJitJump ||
         ((at_.block->ending == Ending::kLeave || at_.block->ending == Ending::kReportScope) &&
          at_.block->insns == 0)) {
    follow_without_trace();
  }
}

// After the last traced branch only direct branches can come.
std::optional<Failure> CachedEngine::follow_to_end(const Run& run) {
  const Location end =
      run.end == RunEnd::kAtAddress ? locate(run.end_address, *space_, symbolizer_) : Location{};
  for (;;) {
    const Block& block = *at_.block;
    if (const auto count =
            run.end == RunEnd::kAtAddress ? graph_.insns_before(block, end) : std::nullopt) {
      at_.insns += *count;
      add_to_trail(BlockTrail::word_for(graph_.id_of(block)));
      add_to_trail(BlockTrail::kCutNote | *count);
      add(run.stop_reason, kNoSite,
          {.site = end.site(), .function = symbolizer_.tables().sites[end.site()].function});
      return std::nullopt;
    }
    if (needs_packet(block)) return end_with_branch(run);
    if (!follow_without_trace()) return failure_at(block);
    if (const SiteId target = way_out_of_filter(block, run); target != kNoSite)
      return leave_filter(target);
    finish_branch();
  }
}

// Ends the run at this block's branch. Only the packet that ends the run can give its target.
std::optional<Failure> CachedEngine::end_with_branch(const Run& run) {
  const Block& block = *at_.block;
  const SiteId taken_to = way_out_of_filter(block, run);
  run_through(block, taken_to != kNoSite);
  if (block.ending == Ending::kFar) {
    // For `int n`, Goldmont sends a FUP with the address after it.
    const BlockEntry next = successor(block, false);
    if (run.end == RunEnd::kSystemCall ||
        (run.end == RunEnd::kAtAddress &&
         addresses_.at(run.end_address, *space_).site == next.site)) {
      add(TransferKind::kStop, block.from, next);
      return std::nullopt;
    }
  }
  if (!work_->may_end_at_any_branch(run)) return Failure{};
  if (run.end == RunEnd::kFiltered) {
    branch_to(run.end_address);
    return leave_filter(addresses_.at(run.end_address, *space_).site);
  }
  if (taken_to != kNoSite) {
    const BlockGraph::Origin origin = graph_.origin_of(block);
    jump(successor(block, true), TransferKind::kJump, origin.last.site(), origin.function);
  }
  return leave_filter(taken_to);
}

// The target of the block's direct branch, if that is what ended the run, and otherwise kNoSite.
SiteId CachedEngine::way_out_of_filter(const Block& block, const Run& run) {
  if (!work_->may_end_at_any_branch(run)) return kNoSite;
  SiteId target = kNoSite;
  if (block.ending == Ending::kCall) {
    target = with_transfer(block).to;
  } else if (block.insns > 0 && !can_end_with_tip(block.ending)) {
    const BlockGraph::Origin origin = graph_.origin_of(block);
    if (origin.ending.flow == Flow::kJump || origin.ending.flow == Flow::kConditional)
      target = origin.successor(true).site();
  }
  if (target == kNoSite) return kNoSite;
  const bool is_way_out = run.end == RunEnd::kFiltered
                              ? target == addresses_.at(run.end_address, *space_).site
                              : !symbolizer_.tables().sites[target].is_traced;
  return is_way_out ? target : kNoSite;
}

std::optional<Failure> CachedEngine::leave_filter(SiteId target) {
  work_->leave_filter(target, symbolizer_.tables(), at_.insns);
  has_left_filter_ = true;
  return std::nullopt;
}

// Keeps the return stack in step with a call or a return that was not traced.
void CachedEngine::follow_way_into_filter(SiteId site) {
  symbolizer_.tables().sites[site].is_entry ? returns_.push_unknown_caller()
                                            : returns_.pop_if_top(site);
}

void CachedEngine::branch_to(Address address) {
  const Block& block = *at_.block;
  const BlockEntry target = addresses_.at(address, *space_);
  if (needs_target(block) && block.ending != Ending::kFar)
    add_to_trail(BlockTrail::kTargetNote | index_of(target.site));
  if (block.ending == Ending::kConditional) {
    const BlockGraph::Origin origin = graph_.origin_of(block);
    jump(target, TransferKind::kJump, origin.last.site(), origin.function);
  } else if (block.ending == Ending::kReturn) {
    returns_.pop();
    add(TransferKind::kReturn, block.from, target);
    at_.block = &graph_[target.block];
  } else if (block.ending == Ending::kIndirectCall || block.ending == Ending::kJitCall) {
    call(target);
  } else if (block.ending == Ending::kFar && is_in_kernel(address)) {
    // An interrupt of the kernel has ended, unless this iret only serves to serialize.
    if (const BlockEntry next = successor(block, false); next.site != target.site) {
      add(TransferKind::kStop, block.from, next);
      add(TransferKind::kStart, kNoSite, target);
    }
    at_.block = &graph_[target.block];
  } else {
    jump(target, TransferKind::kIndirectJump, block.from, with_transfer(block).function);
  }
}

// What lies in another region of generated code can change, so it is looked up each time.
BlockEntry CachedEngine::successor(const Block& block, bool is_taken) {
  const BlockGraph::Origin origin = graph_.origin_of(block);
  const std::optional<Address> beyond = origin.beyond_jit_region(is_taken);
  return beyond ? addresses_.at(*beyond, *space_) : graph_.entry_at(origin.successor(is_taken));
}

void CachedEngine::call(const BlockEntry& callee) {
  const Block& block = *at_.block;
  const BlockEntry after = block.ending == Ending::kJitCall
                               ? successor(block, false)
                               : BlockEntry{.site = with_transfer(block).return_site,
                                            .function = with_transfer(block).return_function};
  returns_.push({block.next.data(), after.site, after.function});
  add(TransferKind::kCall, block.from, callee, after.site);
  at_.block = &graph_[callee.block];
}

void CachedEngine::jump(const BlockEntry& target, TransferKind kind, SiteId from, FunctionId left) {
  if (target.function != left && from != kNoSite) add(kind, from, target);
  at_.block = &graph_[target.block];
}

void CachedEngine::move_along(const BlockLink& link) {
  at_.link = &link;
  at_.block = &graph_[link.load(std::memory_order_acquire)];
}

void CachedEngine::add(TransferKind kind, SiteId from, const BlockEntry& to, SiteId return_site) {
  work_->transfers.push_back(
      {{}, static_cast<uint32_t>(at_.insns), from, return_site, to.site, to.function, kind});
}

std::unique_ptr<Engine> make_cached_engine(Symbolizer& symbolizer, BlockGraph& graph,
                                           SurveyOnDemand survey) {
  return std::make_unique<CachedEngine>(symbolizer, graph, std::move(survey));
}

}  // namespace pt2calls
