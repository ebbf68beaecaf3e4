#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "decoder/block_cache.h"
#include "decoder/engine.h"
#include "decoder/packet_format.h"

namespace pt2calls {
namespace {

// The processor's own stack of the last 64 calls, against which it compresses returns.
class ReturnStack {
 public:
  void clear() { size_ = 0; }
  void push(Block* block) {
    entries_[top_++ % kCapacity] = block;
    size_ = std::min(size_ + 1, kCapacity);
  }
  void pop_if_top(const Block* block) {
    if (size_ > 0 && entries_[(top_ - 1) % kCapacity] == block) pop();
  }
  // Null if empty.
  Block* pop() {
    if (size_ == 0) return nullptr;
    --size_;
    return entries_[--top_ % kCapacity];
  }

 private:
  static constexpr uint32_t kCapacity = 64;
  std::array<Block*, kCapacity> entries_{};
  uint32_t top_ = 0;
  uint32_t size_ = 0;
};

// Where a walk is. The hot loop works on a copy, which can live in registers.
struct Cursor {
  Block* block = nullptr;
  uint32_t outcome = 0;
  uint64_t insns = 0;
  const Target* target = nullptr;
  uint32_t branches_without_trace = 0;
};

// After this many targets that could have been sent late and were not, none is taken to be.
constexpr uint32_t kConvincingTargets = 4;

class CachedEngine final : public Engine {
 public:
  CachedEngine(Symbolizer& symbolizer, Marks reported)
      : symbolizer_(symbolizer), blocks_(symbolizer, reported) {}

  void begin_segment(SegmentWork& work) override {
    work_ = &work;
    transfers_ = &work.transfers;
    returns_.clear();
    saw_deferral_ = has_left_filter_ = false;
    prompt_targets_ = 0;
  }

  uint64_t walk(const Run& run, const AddressSpace& space) override {
    space_ = &space;
    blocks_.enter(space);
    if (follows_loss(run)) returns_.clear();
    cursor_ = {.block = blocks_.at(run.start.value_or(Address{}), space),
               .outcome = run.first_outcome,
               .target = work_->scanned.targets.data() + run.first_target};
    // The return from code outside the filter was not traced.
    if (std::exchange(has_left_filter_, false)) returns_.pop_if_top(cursor_.block);
    do {
      const std::optional<Failure> failure = walk_from_cursor(run);
      if (!failure) break;
      work_->fail(*failure, trusted_transfers_, cursor_.insns);
      returns_.clear();
    } while (skip_to_known_code(run));
    std::fill(&work_->progress[cursor_.outcome], &work_->progress[run.end_outcome], cursor_.insns);
    return cursor_.insns;
  }

 private:
  [[nodiscard]] bool follows_loss(const Run& run) const {
    return &run != work_->scanned.runs.data() && (&run)[-1].end == RunEnd::kLost;
  }

  std::optional<Failure> walk_from_cursor(const Run& run) {
    const Block& first = *cursor_.block;
    if (first.state == Block::State::kNoCode) {
      return cursor_.outcome == run.end_outcome && run.end == RunEnd::kLost
                 ? std::nullopt
                 : std::optional(failure_at(first));
    }
    add(TransferKind::kStart, kNoSite, first, cursor_.insns);
    trusted_transfers_ = transfers_->size();
    cursor_.branches_without_trace = 0;
    if (cursor_.outcome < run.end_outcome) {
      if (const std::optional<Failure> failure = follow_outcomes(run)) return failure;
    }
    return run.end == RunEnd::kLost ? std::nullopt : follow_to_end(run);
  }

  // The hot loop. While an outcome lies ahead, every block runs to its end.
  // Flattened, or a transfer is built on the stack and copied, which stalls the processor.
  [[gnu::flatten, gnu::noinline]] std::optional<Failure> follow_outcomes(const Run& run) {
    const Outcome* const outcomes = work_->scanned.outcomes.data();
    uint64_t* const progress = work_->progress.data();
    const uint32_t end = run.end_outcome;
    Cursor at = cursor_;
    const auto leave = [&](std::optional<Failure> failure) {
      cursor_ = at;
      return failure;
    };
    for (;;) {
      Block& block = *at.block;
      const Outcome outcome = outcomes[at.outcome];
      if (block.state != Block::State::kReady) [[unlikely]] {
        at.block = prepare(block, at.insns);
        if (at.block != nullptr) continue;
        return leave(failure_at(block));
      }
      at.insns += block.insns;
      if (block.ending == Flow::kConditional) {
        if (outcome == Outcome::kTarget) [[unlikely]]
          return leave(Failure{});
        move_to(blocks_.successor(block, outcome == Outcome::kTaken), TransferKind::kJump, at);
      } else if (block.ending == Flow::kReturn) {
        if (!follow_return(outcome, at)) [[unlikely]] {
          return leave(outcome == Outcome::kTaken ? work_->last_failure : Failure{});
        }
      } else if (!needs_trace(block.ending)) {
        if (!follow_direct_branch(at)) [[unlikely]]
          return leave(Failure{});
        continue;
      } else {
        if (outcome != Outcome::kTarget && !fetch_deferred_target(block, at.outcome, end)) {
          return leave(lost_with_the_end(run, at.outcome) ? std::nullopt
                                                          : std::optional(Failure{}));
        }
        note_if_prompt(run, at.outcome);
        follow_target(at);
      }
      progress[at.outcome] = at.insns;
      at.branches_without_trace = 0;
      if (++at.outcome == end) return leave(std::nullopt);
    }
  }

  // After the last outcome only direct branches can come.
  std::optional<Failure> follow_to_end(const Run& run) {
    const std::optional<Location> stop =
        run.end == RunEnd::kAtAddress ? std::optional(locate(run.end_address, *space_, symbolizer_))
                                      : std::nullopt;
    for (;;) {
      Block& block = *cursor_.block;
      if (block.state == Block::State::kUnread) blocks_.read(block);
      if (const auto count = stop ? blocks_.insns_before(block, *stop) : std::nullopt) {
        cursor_.insns += *count;
        transfers_->push_back({.insns = cursor_.insns,
                               .to = stop->site(),
                               .function = block.function,
                               .kind = run.stop_reason});
        return std::nullopt;
      }
      if (block.state != Block::State::kReady) {
        cursor_.block = prepare(block, cursor_.insns);
        if (cursor_.block != nullptr) continue;
        return failure_at(block);
      }
      cursor_.insns += block.insns;
      if (block.ending == Flow::kFar && run.end == RunEnd::kSystemCall) {
        add(TransferKind::kStop, block.last, *blocks_.successor(block, false), cursor_.insns);
        return std::nullopt;
      }
      if (needs_trace(block.ending)) {
        if (run.end != RunEnd::kFiltered) return Failure{};
        branch_to(run.end_address);
        return leave_filter();
      }
      if (!follow_direct_branch(cursor_)) return Failure{};
      if (block.ending != Flow::kNext && has_reached_filters_end(run)) return leave_filter();
    }
  }

  [[nodiscard]] bool has_reached_filters_end(const Run& run) const {
    return (run.end == RunEnd::kFiltered || !work_->traced_ranges.empty()) &&
           work_->leaves_filter(run, blocks_.location_of(cursor_.block->first),
                                locate(run.end_address, *space_, symbolizer_));
  }

  // For a branch whose outcome is in the packet that ends the run.
  void branch_to(Address address) {
    const Target target{address};
    Cursor at{.block = cursor_.block, .insns = cursor_.insns, .target = &target};
    if (at.block->ending == Flow::kConditional) {
      move_to(blocks_.at(address, *space_), TransferKind::kJump, at);
      return;
    }
    if (at.block->ending == Flow::kReturn) returns_.pop();
    follow_target(at);
  }

  std::optional<Failure> leave_filter() {
    work_->fail({GapKind::kFiltered}, transfers_->size(), cursor_.insns);
    has_left_filter_ = true;
    return std::nullopt;
  }

  // The block to go on with in place of one that is not ready; null if there is no way on.
  [[gnu::noinline]] Block* prepare(Block& block, uint64_t insns) {
    if (block.state == Block::State::kUnread) {
      blocks_.read(block);
      return &block;
    }
    if (block.state != Block::State::kMarked) return nullptr;
    return block
        .next[work_->cross_mark(blocks_.location_of(block.first), block.function, *space_, insns)
                  ? 1
                  : 0];
  }

  // False in an endless loop.
  [[gnu::always_inline]] bool follow_direct_branch(Cursor& at) {
    Block& block = *at.block;
    const bool branches = block.ending != Flow::kNext;
    Block* const next = blocks_.successor(block, branches);
    if (block.ending == Flow::kCall) {
      call(next, at);
    } else {
      move_to(next, TransferKind::kJump, at);
    }
    return !branches || ++at.branches_without_trace <= kMostBranchesWithoutTrace;
  }

  // Unlike libipt, and like perf, this pops at an uncompressed return too.
  [[gnu::always_inline]] bool follow_return(Outcome outcome, Cursor& at) {
    Block* const expected = returns_.pop();
    if (outcome == Outcome::kTarget) {
      follow_target(at);
      return true;
    }
    if (outcome != Outcome::kTaken || expected == nullptr) return false;
    add(TransferKind::kReturn, at.block->last, *expected, at.insns);
    at.block = expected;
    return true;
  }

  [[gnu::always_inline]] void follow_target(Cursor& at) {
    Block* const next = blocks_.at(at.target++->address, *space_);
    if (at.block->ending == Flow::kIndirectCall) {
      call(next, at);
    } else if (at.block->ending == Flow::kReturn) {
      add(TransferKind::kReturn, at.block->last, *next, at.insns);
      at.block = next;
    } else {
      move_to(next, TransferKind::kIndirectJump, at);
    }
    trusted_transfers_ = transfers_->size();
  }

  [[gnu::always_inline]] void call(Block* callee, Cursor& at) {
    Block* const after = blocks_.successor(*at.block, false);
    returns_.push(after);
    add(TransferKind::kCall, at.block->last, *callee, at.insns, after->first);
    at.block = callee;
  }

  [[gnu::always_inline]] void move_to(Block* next, TransferKind kind_if_it_leaves, Cursor& at) {
    if (next->function != at.block->function) [[unlikely]] {
      add(kind_if_it_leaves, at.block->last, *next, at.insns);
    }
    at.block = next;
  }

  [[gnu::always_inline]] void add(TransferKind kind, SiteId from, const Block& to, uint64_t insns,
                                  SiteId return_site = kNoSite) {
    transfers_->push_back({{}, insns, from, to.first, return_site, to.function, kind});
  }

  // Moves a target that the processor sent late back to its place among the outcomes.
  bool fetch_deferred_target(const Block& block, uint32_t place, uint32_t end) {
    if (block.ending == Flow::kFar) return false;
    Outcome* const first = &work_->scanned.outcomes[place];
    Outcome* const last = first + std::min(end - place, work_->scanned.longest_deferral + 1);
    Outcome* const found = std::find(first, last, Outcome::kTarget);
    if (found == last) return false;
    std::rotate(first, found, found + 1);
    return saw_deferral_ = true;
  }

  [[nodiscard]] bool lost_with_the_end(const Run& run, uint32_t outcome) const {
    return run.end == RunEnd::kLost && run.end_outcome - outcome <= work_->scanned.longest_deferral;
  }

  [[nodiscard]] Failure failure_at(const Block& block) const {
    if (block.state != Block::State::kNoCode) return {};
    return {GapKind::kMissingCode, symbolizer_.tables().functions[block.function].module};
  }

  // Moves on to the next target in code that we have. False if the run has none.
  bool skip_to_known_code(const Run& run) {
    const Target* const first_target = work_->scanned.targets.data() + run.first_target;
    uint32_t offset = cursor_.target == first_target ? run.begin_offset : cursor_.target[-1].offset;
    while (cursor_.outcome < run.end_outcome) {
      work_->progress[cursor_.outcome] = cursor_.insns;
      if (work_->scanned.outcomes[cursor_.outcome++] != Outcome::kTarget) continue;
      const Target& target = *cursor_.target++;
      work_->count_lost_bytes(work_->last_failure, target.offset - offset);
      offset = target.offset;
      cursor_.block = blocks_.at(target.address, *space_);
      if (cursor_.block->state == Block::State::kNoCode) {
        work_->last_failure = failure_at(*cursor_.block);
      } else if ((!saw_deferral_ && prompt_targets_ >= kConvincingTargets) ||
                 is_plainly_prompt(target, run) || follows_call(cursor_.block->first)) {
        return true;
      } else if (symbolizer_.tables().sites[cursor_.block->first].is_entry) {
        // It was entered, but some of its outcomes may have come before this target.
        add(TransferKind::kStart, kNoSite, *cursor_.block, cursor_.insns);
        work_->fail(work_->last_failure, transfers_->size(), cursor_.insns);
      }
    }
    work_->count_lost_bytes(work_->last_failure, run.end_offset - offset);
    return false;
  }

  // Where targets come late, only a return's tells which outcomes are still to be used.
  bool follows_call(SiteId site) {
    std::optional<bool>& known = follows_call_[site];
    if (!known) known = !symbolizer_.tables().sites[site].is_entry && symbolizer_.call_before(site);
    return *known;
  }

  // A late target follows a full TNT packet, unless what comes next has forced both out.
  [[nodiscard]] bool is_plainly_prompt(const Target& target, const Run& run) const {
    if (cursor_.outcome < run.first_outcome + 2 ||
        work_->scanned.outcomes[cursor_.outcome - 2] == Outcome::kTarget)
      return false;
    const auto is_packet = [](uint8_t byte) { return byte != packet::kPad; };
    const Bytes bytes = Bytes(work_->segment.bytes).first(run.end_offset);
    const Bytes before = bytes.first(target.offset);
    const Bytes after = bytes.subspan(std::min<size_t>(
        bytes.size(), target.offset + packet::packet_size(bytes.subspan(target.offset))));
    const auto last = std::find_if(before.rbegin(), before.rend(), is_packet);
    const auto next = std::ranges::find_if(after, is_packet);
    return last != before.rend() && packet::is_short_tnt(*last) && *last < 0x80 &&
           next != after.end() && packet::is_short_tnt(*next);
  }

  void note_if_prompt(const Run& run, uint32_t place) {
    if (prompt_targets_ >= kConvincingTargets || place == run.first_outcome ||
        place + 1 == run.end_outcome)
      return;
    const std::vector<Outcome>& outcomes = work_->scanned.outcomes;
    if (outcomes[place - 1] != Outcome::kTarget && outcomes[place + 1] != Outcome::kTarget)
      ++prompt_targets_;
  }

  Symbolizer& symbolizer_;
  BlockCache blocks_;
  ReturnStack returns_;
  SegmentWork* work_ = nullptr;
  std::vector<Transfer>* transfers_ = nullptr;
  const AddressSpace* space_ = nullptr;
  Cursor cursor_;
  size_t trusted_transfers_ = 0;
  bool saw_deferral_ = false;
  uint32_t prompt_targets_ = 0;
  PerId<SiteId, std::optional<bool>> follows_call_;
  bool has_left_filter_ = false;
};

}  // namespace

std::unique_ptr<Engine> make_cached_engine(Symbolizer& symbolizer, Marks reported) {
  return std::make_unique<CachedEngine>(symbolizer, reported);
}

}  // namespace pt2calls
