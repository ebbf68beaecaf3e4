#include "calltree/fold.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <limits>
#include <ranges>
#include <utility>

namespace pt2calls {

namespace {

static_assert(index_of(TransferKind::kCall) == 0 && index_of(TransferKind::kReturn) == 1);

// The site in the low half and the function in the high one, read with one load.
uint64_t arrival_key(const Transfer& transfer) {
  static_assert(offsetof(Transfer, function) == offsetof(Transfer, to) + sizeof(SiteId) &&
                std::endian::native == std::endian::little);
  uint64_t key = 0;
  std::memcpy(&key, reinterpret_cast<const char*>(&transfer) + offsetof(Transfer, to), sizeof key);
  return key;
}

bool leaves_stack_alone(const Transfer& transfer) {
  return transfer.is_detail() || transfer.is_uneventful ||
         transfer.kind == TransferKind::kLeftFilter || transfer.kind == TransferKind::kPatchSite;
}

// Only replayed ranges need changes of scope, and there are far too many of them for the residue.
bool stays_out_of_spans(const Transfer& transfer) {
  return leaves_stack_alone(transfer) && transfer.kind != TransferKind::kScope;
}

}  // namespace

void Folder::fold(Part part, std::span<const Transfer> transfers, uint32_t first_index,
                  const Destination& to) {
  transfers_ = transfers;
  to_ = &to;
  first_index_ = first_index;
  thread_ = part.thread;
  untimed_order_ = part.untimed_order;
  done_ = 0;
  first_enters_.clear();
  next_first_enter_ = 0;

  const auto count = static_cast<uint32_t>(transfers.size());
  // A folded call cannot be marked as a guess.
  const bool may_fold =
      count > 0 && !part.is_thread_guessed &&
      transfers.back().time - transfers.front().time < std::numeric_limits<uint32_t>::max();
  if (open_.size() <= count) {
    open_.reserve(count + 1);
    while (open_.size() <= count) open_.push_back({.depth = static_cast<uint32_t>(open_.size())});
    jumpers_.resize(count);
    calls_.resize(count);
  }
  is_familiar_.resize(code_.functions.size());
  functions_.values().resize(is_familiar_.size());
  if (count > 0) forget_enters_after(transfers.front().time.value + untimed_order_);
  bool is_guessing = false;
  while (done_ < count) {
    uint32_t barrier = done_;
    if (may_fold && done_ > 0 && !is_guessing && !has_rule_for_calls(transfers[done_ - 1])) {
      barrier = match_up_to_barrier(done_);
      keep_open_enters();
    }
    if (barrier < count) {
      keep(barrier);
      const TransferKind kind = transfers[barrier].kind;
      is_guessing =
          kind == TransferKind::kGuessesBegin ||
          (is_guessing && kind != TransferKind::kGuessesEnd && kind != TransferKind::kGap);
    } else {
      add_span(count);
    }
  }
  part.end = static_cast<uint32_t>(to.residue.transfers.size());
  to.residue.parts.push_back(part);
}

// Pairs calls with returns, and stops at the first transfer that needs a stack rule. The enters
// that are still open then must stay in the residue too, since the rule may close their frames.
uint32_t Folder::match_up_to_barrier(uint32_t first) {
  const Transfer* const transfers = transfers_.data();
  const size_t count = transfers_.size();
  const uint8_t* const is_familiar = is_familiar_.data();
  OpenFrame* top = open_.data();
  Span::Call* call = calls_.data();
  uint64_t current = index_of(transfers[first - 1].function);
  size_t index = first;
  *top = {};
  kernel_visits_.clear();

  for (; index < count; ++index) {
    const Transfer& transfer = transfers[index];
    const uint64_t function = index_of(transfer.function);
    const auto here = static_cast<uint32_t>(index);
    *call = {top->enter, top->depth, here};
    if (transfer.kind <= TransferKind::kReturn) [[likely]] {
      // The processor cannot predict whether a call or a return comes next. So this does the work
      // of both, and lets arithmetic choose what counts.
      const uint64_t returns = index_of(transfer.kind);
      const uint64_t misfit = arrival_key(transfer) ^ top->return_key;
      if (((misfit & -returns) | ((is_familiar[function] | returns) ^ 1)) != 0) [[unlikely]] {
        if (returns != 0 || !is_plain_enter(here)) break;
      }
      top[1].return_key = current << 32 | index_of(transfer.return_site);
      top[1].enter = here;
      call += returns;
      top += 1 - (2 * static_cast<ptrdiff_t>(returns));
    } else if (transfer.moves_between_functions()) {
      const bool is_checked = transfer.to == functions_.values()[function].checked_entry;
      if ((is_familiar[function] == 0 || !is_checked) && !is_plain_enter(here)) break;
      ++call;
      jumpers_[index] = std::exchange(top->enter, here);
    } else if (leaves_stack_alone(transfer)) {
      if (transfer.is_uneventful) kernel_visits_.push_back(here);
      continue;
    } else {
      break;
    }
    current = function;
  }
  depth_ = top - open_.data();
  closed_calls_ = {calls_.data(), call};
  return static_cast<uint32_t>(index);
}

void Folder::keep_open_enters() {
  for (const OpenFrame& frame : std::span(open_).first(depth_ + 1)) {
    open_enters_.clear();
    for (uint32_t enter = frame.enter; enter != 0;) {
      open_enters_.push_back(enter);
      enter = transfers_[enter].kind == TransferKind::kCall ? 0 : jumpers_[enter];
    }
    for (const uint32_t enter : std::views::reverse(open_enters_)) keep(enter);
  }
}

// The rules must see all that these functions call, and where they jump to.
bool Folder::has_rule_for_calls(const Transfer& arrival) const {
  if (arrival.to == kNoSite) return false;
  const Role role = code_.functions[arrival.function].role;
  return role == Role::kRuntime || role == Role::kMovesStack || switches_stacks(role);
}

bool Folder::is_plain_enter(uint32_t index) {
  const Transfer& enter = transfers_[index];
  const Function& function = code_.functions[enter.function];
  if (!has_plain_calls(function)) return false;
  KnownFunction& known = functions_[enter.function];
  const bool is_indirect_jump = enter.kind == TransferKind::kIndirectJump;
  if (enter.kind != TransferKind::kCall && enter.to != known.checked_entry &&
      function.role != Role::kMissing) {
    // A function that makes no calls cannot be open already, so a direct jump into it is harmless.
    const bool is_plain_target =
        code_.sites[enter.to].is_entry
            ? !facts_.is_landing_pad(enter.to)
            : !is_indirect_jump &&
                  !facts_.frames_between(enter.function, enter.function, Ways::kCallbacks);
    if (!is_plain_target) return false;
    if (code_.sites[enter.to].is_entry) known.checked_entry = enter.to;
  }
  const uint64_t order = enter.time.value + untimed_order_;
  if (order < known.first_enter_order) {
    known.first_enter_order = order;
    first_enters_.push_back(
        {index, {order, enter.function, transfers_[index - 1].function, is_indirect_jump}});
  }
  if (std::exchange(is_familiar_[index_of(enter.function)], 1) == 0)
    by_first_enter_.emplace(known.first_enter_order, enter.function);
  return true;
}

void Folder::forget_enters_after(uint64_t order) {
  for (; !by_first_enter_.empty() && by_first_enter_.top().first > order; by_first_enter_.pop())
    is_familiar_[index_of(by_first_enter_.top().second)] = 0;
}

void Folder::keep(uint32_t index) {
  add_span(index);
  to_->residue.transfers.push_back(transfers_[index]);
  done_ = index + 1;
}

// Makes a span of the transfers from `done_` to `end`, which are whole calls. Transfers at either
// end that do not affect the stack go to the residue instead.
void Folder::add_span(uint32_t end) {
  Residue& residue = to_->residue;
  for (; done_ < end && stays_out_of_spans(transfers_[done_]); ++done_)
    residue.transfers.push_back(transfers_[done_]);
  // A last kScope stays in the residue, so that an inlined frame which then blocks keeps its wait
  // when the span is skipped.
  uint32_t span_end = end;
  const auto trim = [&] {
    while (span_end > done_ && stays_out_of_spans(transfers_[span_end - 1])) --span_end;
  };
  trim();
  if (span_end > done_ && transfers_[span_end - 1].kind == TransferKind::kScope) {
    --span_end;
    trim();
  }
  if (span_end > done_) fold_into_span(span_end - 1);
  for (; done_ < end; ++done_) residue.transfers.push_back(transfers_[done_]);
}

// The span has the transfers from `done_` to `last`.
void Folder::fold_into_span(uint32_t last) {
  Residue& residue = to_->residue;

  if (to_->summarizer != nullptr) {
    // The calls that ended before the span were left by tail calls that are residue.
    const auto own_begin = std::ranges::lower_bound(closed_calls_, done_, {}, &Span::Call::exit);
    const auto own_end = std::ranges::upper_bound(closed_calls_, last, {}, &Span::Call::exit);
    to_->summarizer->add({transfers_.data(),
                          done_,
                          last + 1,
                          {own_begin, own_end},
                          functions_.values().size(),
                          thread_},
                         residue.notes.bytes);
    residue.notes.end_note();
  }
  residue.spans.push_back({first_index_ + done_, first_index_ + last + 1,
                           static_cast<uint32_t>(transfers_[last].time - transfers_[done_].time),
                           transfers_[last].insns - transfers_[done_].insns});
  residue.transfers.push_back({.time = transfers_[last].time,
                               .insns = transfers_[last].insns,
                               .kind = TransferKind::kFolded});
  if (const auto visit = std::ranges::lower_bound(kernel_visits_, done_);
      visit != kernel_visits_.end() && *visit < last) {
    Transfer visited = residue.transfers.back();
    visited.kind = TransferKind::kFoldedVisit;
    residue.transfers.push_back(visited);
  }
  // Only first enters inside the span are listed. The stack rules see the others in the residue.
  for (; next_first_enter_ < first_enters_.size() && first_enters_[next_first_enter_].index <= last;
       ++next_first_enter_) {
    const Candidate& candidate = first_enters_[next_first_enter_];
    if (candidate.index >= done_) residue.first_enters.push_back(candidate.enter);
  }
  done_ = last + 1;
}

}  // namespace pt2calls
