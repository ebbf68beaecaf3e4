#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "decoder/address_cache.h"
#include "decoder/engine.h"
#include "decoder/late_tips.h"
#include "decoder/packet_format.h"
#include "decoder/recent_callers.h"
#include "decoder/return_search.h"
#include "decoder/return_stack.h"

namespace pt2calls {
namespace {

// Where a walk is. The hot loop works on a copy, which can live in registers.
struct Cursor {
  const Block* block = nullptr;
  // The link that led to `block`, to fill in if the block is kUnlinked.
  const BlockLink* link = nullptr;
  size_t branch = 0;
  uint64_t insns = 0;
  const Tip* tip = nullptr;
  uint32_t branches_without_trace = 0;
};

const TransferBlock& with_transfer(const Block& block) {
  return static_cast<const TransferBlock&>(block);
}

class CachedEngine final : public Engine {
  using Ending = BlockEnding;

 public:
  CachedEngine(Symbolizer& symbolizer, BlockGraph& graph)
      : symbolizer_(symbolizer),
        graph_(graph),
        addresses_(graph, symbolizer),
        late_tips_(symbolizer),
        search_(graph, addresses_, symbolizer) {}

  void begin_segment(SegmentWork& work) override {
    work_ = &work;
    returns_.clear();
    late_tips_.begin_segment(work);
    search_.begin_segment();
    recent_callers_.start_at(work.transfers.size());
    has_left_filter_ = has_guessed_returns_ = has_lost_calls_ = false;
  }

  uint64_t walk(const Run& run, const AddressSpace& space) override {
    space_ = first_space_ = &space;
    guess_until_.reset();
    if (follows_loss(run)) forget_calls();
    at_ = {.branch = run.first_branch, .tip = work_->scanned.tips.data() + run.first_tip};
    std::optional<BlockEntry> start = addresses_.at(run.start.value_or(Address{}), space);
    // The return from code outside the filter was not traced.
    if (std::exchange(has_left_filter_, false)) returns_.pop_if_top(start->site);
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

 private:
  [[nodiscard]] bool follows_loss(const Run& run) const {
    return &run != work_->scanned.runs.data() && (&run)[-1].end == RunEnd::kLost;
  }

  void fail(Failure failure) {
    TransferList& transfers = work_->transfers;
    const bool is_in_missing_code = failure.cause == GapKind::kMissingCode && !failure.is_too_new;
    if (is_in_missing_code && at_.block->ending == Ending::kNoCode && !transfers.empty() &&
        transfers.back().moves_between_functions())
      search_.note_way_in(transfers.back().from, transfers.back().to, !guess_until_);
    if (is_in_missing_code && failure.at_return != kNoSite)
      work_->progress[at_.branch++] = static_cast<uint32_t>(at_.insns);
    if (failure.cause == GapKind::kMismatch && has_guessed_returns_) {
      drop_doubtful_blocks();
      transfers.set_size(trusted_transfers_);
      failure = work_->last_failure;
    }
    if (failure.cause == GapKind::kMismatch) drop_doubtful_blocks();
    work_->fail(failure, trusted_transfers_, at_.insns);
    guess_until_.reset();
    if (!is_in_missing_code) forget_calls();
  }

  void trust_all_so_far() {
    trusted_transfers_ = work_->transfers.size();
    if (work_->trail != nullptr) trusted_trail_ = work_->trail->size();
  }

  void drop_doubtful_blocks() {
    if (work_->trail != nullptr) work_->trail->set_size(trusted_trail_);
  }

  void add_to_trail(uint32_t word) {
    if (work_->trail != nullptr) work_->trail->add(word);
  }

  void run_through(const Block& block, bool is_taken = false) {
    at_.insns += block.insns;
    add_to_trail(BlockTrail::word_for(graph_.id_of(block), is_taken));
  }

  void forget_calls() {
    returns_.clear();
    has_guessed_returns_ = false;
    has_lost_calls_ = true;
  }

  // True if the walk has come to the end of a guess.
  bool end_guess_at(size_t branch) {
    if (!guess_until_ || *guess_until_ > branch) return false;
    guess_until_.reset();
    add(TransferKind::kGuessesEnd, kNoSite, {.site = kNoSite});
    return true;
  }

  // The next branch at which the run or a guess ends, or the mappings change.
  [[nodiscard]] size_t next_special_branch(const Run& run) const {
    uint32_t next = std::min(run.end_branch, guess_until_.value_or(run.end_branch));
    if (!work_->remappings.empty()) next = std::min(next, work_->remappings.front().branch);
    return next;
  }

  std::optional<Failure> walk_from(const BlockEntry& start, const Run& run) {
    at_.block = &graph_[start.block];
    if (at_.block->ending == Ending::kNoCode) {
      if (at_.branch == run.end_branch && run.end == RunEnd::kLost) return std::nullopt;
      return failure_at(*at_.block);
    }
    if (guess_until_) add(TransferKind::kGuessesBegin, kNoSite, start);
    add(TransferKind::kStart, kNoSite, start);
    trust_all_so_far();
    at_.branches_without_trace = 0;
    while (work_->trail == nullptr ? follow_common_blocks<false>(run)
                                   : follow_common_blocks<true>(run),
           at_.branch < run.end_branch) {
      if (end_guess_at(at_.branch) || work_->follow_remappings(at_.branch, space_) ||
          follow_rare_block(run))
        continue;
      if (lacks_only_late_tip(run)) return std::nullopt;
      return failure_at(*at_.block);
    }
    finish_branch();
    if (at_.block->ending != Ending::kNoCode) end_guess_at(run.end_branch);
    return run.end == RunEnd::kLost ? std::nullopt : follow_to_end(run);
  }

  // The hot loop. It returns when the run has no more traced branches, or before a block that needs
  // anything unusual. While a traced branch lies ahead, every block runs to its end. It is one
  // function so that its variables stay in registers.
  template <bool kKeepsTrail>
  // NOLINTNEXTLINE(readability-function-cognitive-complexity)
  [[gnu::noinline]] void follow_common_blocks(const Run& run) {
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

  // Handles whatever made the hot loop stop. Returns false if the code does not fit the trace.
  bool follow_rare_block(const Run& run) {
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
    if (is_indirect && !has_tip && block.ending != Ending::kFar &&
        late_tips_.move_back_to(place, run))
      return true;
    run_through(block);
    if (block.ending == Ending::kConditional || !has_tip) return false;
    if (is_indirect) late_tips_.note_tip(place, run);
    branch_to(at_.tip++->address);
    trust_all_so_far();
    work_->progress[at_.branch++] = static_cast<uint32_t>(at_.insns);
    at_.branches_without_trace = 0;
    return true;
  }

  bool needs_packet(const Block& block) {
    if (block.ending == Ending::kJitCall) return needs_trace(graph_.origin_of(block).ending.flow);
    return block.ending == Ending::kFar || block.ending == Ending::kConditional ||
           can_end_with_tip(block.ending);
  }

  // For a block that needs a packet: whether it ends with an indirect call or jump.
  static bool needs_target(const Block& block) {
    return block.ending != Ending::kConditional && block.ending != Ending::kReturn;
  }

  bool lacks_only_late_tip(const Run& run) {
    const Block& block = *at_.block;
    return needs_packet(block) && needs_target(block) &&
           late_tips_.may_be_lost(static_cast<uint32_t>(at_.branch), run);
  }

  // Passes a block that needs no packet. False if it has no valid code, or in an endless loop.
  bool follow_without_trace() {
    const Block& block = *at_.block;
    run_through(block);
    switch (block.ending) {
      case Ending::kUnlinked:
        at_.block = &graph_[graph_.fill(*at_.link)];
        return true;
      case Ending::kReportInstruction:
      case Ending::kPatchOrProbe: {
        const bool is_patched =
            work_->cross_mark(locate(with_transfer(block).to, symbolizer_),
                              with_transfer(block).function, *first_space_, at_.insns, at_.branch);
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
  void finish_branch() {
    while (at_.block->ending == Ending::kUnlinked || at_.block->ending == Ending::kJitJump ||
           ((at_.block->ending == Ending::kLeave || at_.block->ending == Ending::kReportScope) &&
            at_.block->insns == 0)) {
      follow_without_trace();
    }
  }

  // After the last traced branch only direct branches can come.
  std::optional<Failure> follow_to_end(const Run& run) {
    const bool has_address = run.end == RunEnd::kAtAddress || run.end == RunEnd::kFiltered;
    const Location end = has_address ? locate(run.end_address, *space_, symbolizer_) : Location{};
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
      finish_branch();
      if ((run.end == RunEnd::kFiltered || !work_->config.traced_ranges.empty()) &&
          graph_.origin_of(block).ending.flow != Flow::kNext &&
          work_->leaves_filter(run, graph_.origin_of(*at_.block).first, end))
        return leave_filter();
    }
  }

  // Ends the run at this block's branch. Only the packet that ends the run can give its target.
  std::optional<Failure> end_with_branch(const Run& run) {
    const Block& block = *at_.block;
    run_through(block, block.ending == Ending::kConditional && run.end == RunEnd::kFiltered &&
                           graph_.origin_of(block).successor(true) ==
                               locate(run.end_address, *space_, symbolizer_));
    if (block.ending == Ending::kFar && run.end == RunEnd::kSystemCall) {
      add(TransferKind::kStop, block.from, successor(block, false));
      return std::nullopt;
    }
    if (!work_->may_end_at_any_branch(run)) return Failure{};
    if (run.end == RunEnd::kFiltered) branch_to(run.end_address);
    return leave_filter();
  }

  std::optional<Failure> leave_filter() {
    work_->fail({GapKind::kFiltered}, work_->transfers.size(), at_.insns);
    has_left_filter_ = true;
    return std::nullopt;
  }

  void branch_to(Address address) {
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
  BlockEntry successor(const Block& block, bool is_taken) {
    const BlockGraph::Origin origin = graph_.origin_of(block);
    const std::optional<Address> beyond = origin.beyond_jit_region(is_taken);
    return beyond ? addresses_.at(*beyond, *space_) : graph_.entry_at(origin.successor(is_taken));
  }

  void call(const BlockEntry& callee) {
    const Block& block = *at_.block;
    const BlockEntry after = successor(block, false);
    returns_.push({block.next.data(), after.site, after.function});
    add(TransferKind::kCall, block.from, callee, after.site);
    at_.block = &graph_[callee.block];
  }

  void jump(const BlockEntry& target, TransferKind kind, SiteId from, FunctionId left) {
    if (target.function != left && from != kNoSite) add(kind, from, target);
    at_.block = &graph_[target.block];
  }

  void move_along(const BlockLink& link) {
    at_.link = &link;
    at_.block = &graph_[link.load(std::memory_order_acquire)];
  }

  void add(TransferKind kind, SiteId from, const BlockEntry& to, SiteId return_site = kNoSite) {
    work_->transfers.push_back(
        {{}, static_cast<uint32_t>(at_.insns), from, return_site, to.site, to.function, kind});
  }

  [[nodiscard]] Failure failure_at(const Block& block) const {
    // The call of a compressed return was lost in an earlier failure, so it fails for that reason.
    if (block.ending == Ending::kReturn &&
        work_->scanned.branches[at_.branch] == TracedBranch::kTaken)
      return work_->last_failure.again_at(block.from);
    if (block.ending == Ending::kBadCode) {
      const Location place = graph_.origin_of(block).first;
      if (place.is_too_new()) return {GapKind::kMissingCode, place.image->module(), true};
    }
    if (block.ending != Ending::kNoCode) return {};
    return {GapKind::kMissingCode,
            symbolizer_.tables().functions[with_transfer(block).function].module};
  }

  void skip_to(uint32_t branch) {
    at_.insns = work_->skip_branches(at_.branch, branch, at_.insns);
    at_.branch = branch;
  }

  [[nodiscard]] ReturnSearch::Place place_at(size_t branch, const Run& run) const {
    return {run,     work_->scanned, *space_, returns_, static_cast<uint32_t>(branch),
            at_.tip, has_lost_calls_};
  }

  BlockEntry follow_guess(const ReturnSearch::Found& found, const Run& run) {
    guess_until_ = found.certain_at.value_or(run.end_branch);
    has_guessed_returns_ = true;
    return found.target;
  }

  std::optional<BlockEntry> guess_return(const Run& run) {
    returns_.pop_unknown_callers();
    if (late_tips_.has_seen_any()) return std::nullopt;
    const auto found = search_.find(place_at(at_.branch, run));
    if (!found) return std::nullopt;
    work_->count_lost_bytes(work_->last_failure,
                            1 + ((found->branch - at_.branch) / packet::kBranchesInShortTnt));
    skip_to(found->branch + 1);
    returns_.pop();
    return follow_guess(*found, run);
  }

  std::optional<BlockEntry> guess_caller(const Failure& failure, const Run& run) {
    if (failure.cause != GapKind::kMissingCode || failure.at_return == kNoSite ||
        failure.is_too_new || returns_.has_just_popped_unknown_caller() ||
        late_tips_.has_seen_any())
      return std::nullopt;
    const CodeTables& code = symbolizer_.tables();
    std::vector<BlockEntry> targets;
    for (const SiteId site :
         recent_callers_.of(code.sites[failure.at_return].function, work_->transfers.from(0), code))
      targets.push_back(graph_.entry_at(locate(site, symbolizer_)));
    const auto found = search_.choose_target(place_at(at_.branch - 1, run), targets);
    return found ? std::optional(follow_guess(*found, run)) : std::nullopt;
  }

  // Updates the return stack for a call or return from missing code to `site`, as the processor
  // did.
  void follow_unseen_branch_to(SiteId site) {
    if (symbolizer_.tables().sites[site].is_entry) {
      returns_.push_unknown_caller();
    } else if (returns_.pop().site != site) {
      forget_calls();
    }
  }

  // Skips to the next place in this run where known code runs, if there is one.
  std::optional<BlockEntry> skip_to_known_code(const Run& run) {
    const Tip* const first_tip = work_->scanned.tips.data() + run.first_tip;
    const TracedBranch* const branches = work_->scanned.branches.data();
    uint32_t offset = at_.tip == first_tip ? run.begin_offset : at_.tip[-1].offset;
    while (at_.branch < run.end_branch) {
      if (const std::optional<BlockEntry> caller = guess_return(run)) return caller;
      const auto place = static_cast<uint32_t>(
          std::find(branches + at_.branch, branches + run.end_branch, TracedBranch::kTip) -
          branches);
      skip_to(std::min(place + 1, run.end_branch));
      if (place == run.end_branch) break;
      work_->follow_remappings(place, space_);
      const Tip& tip = *at_.tip++;
      work_->count_lost_bytes(work_->last_failure, tip.offset - offset);
      offset = tip.offset;
      const BlockEntry target = addresses_.at(tip.address, *space_);
      if (graph_[target.block].ending == Ending::kNoCode) {
        work_->last_failure = failure_at(graph_[target.block]);
        continue;
      }
      if (late_tips_.is_safe_to_resume(place, tip, target.site, run)) {
        follow_unseen_branch_to(target.site);
        return target;
      }
      forget_calls();
      if (symbolizer_.tables().sites[target.site].is_entry) {
        // The function was entered, but the TNT bits of its first branches may precede this TIP.
        add(TransferKind::kStart, kNoSite, target);
        work_->fail(work_->last_failure, work_->transfers.size(), at_.insns);
      }
    }
    work_->count_lost_bytes(work_->last_failure, run.end_offset - offset);
    // If the run ends in known code, the walk has missed the way there, and perhaps some calls.
    if (run.end == RunEnd::kAtAddress &&
        !locate(run.end_address, *space_, symbolizer_).code().empty())
      forget_calls();
    return std::nullopt;
  }

  Symbolizer& symbolizer_;
  BlockGraph& graph_;
  AddressCache addresses_;
  LateTips late_tips_;
  ReturnSearch search_;
  RecentCallers recent_callers_;
  ReturnStack returns_;
  bool has_lost_calls_ = false;
  // While this is set, a mismatch is blamed on the guess, and is counted as the failure that made
  // the guess necessary.
  bool has_guessed_returns_ = false;
  std::optional<uint32_t> guess_until_;  // The traced branch at which the current guess ends.
  SegmentWork* work_ = nullptr;
  const AddressSpace* space_ = nullptr;
  // The mappings at the start of the run, which decide what code is patched.
  const AddressSpace* first_space_ = nullptr;
  Cursor at_;
  size_t trusted_transfers_ = 0;
  size_t trusted_trail_ = 0;
  bool is_out_of_trail_ = false;  // The hot loop stopped only because the trail needs more room.
  bool has_left_filter_ = false;
};

}  // namespace

std::unique_ptr<Engine> make_cached_engine(Symbolizer& symbolizer, BlockGraph& graph) {
  return std::make_unique<CachedEngine>(symbolizer, graph);
}

}  // namespace pt2calls
