#include "calltree/fold.h"

#include <limits>

namespace pt2calls {

void Folder::fold(Part part, std::span<const Transfer> transfers, uint32_t first_index,
                  const Destination& to) {
  transfers_ = transfers;
  to_ = &to;
  first_index_ = first_index;
  untimed_order_ = part.untimed_order;
  done_ = 0;
  first_enters_.clear();
  next_first_enter_ = 0;

  const auto count = static_cast<uint32_t>(transfers.size());
  const bool is_short = count > 0 && transfers.back().time - transfers.front().time <=
                                         std::numeric_limits<uint32_t>::max();
  while (done_ < count) {
    open_count_ = 1;
    const uint32_t barrier = is_short && done_ > 0 ? match_up_to_barrier(done_) : done_;
    for (uint32_t i = 1; i < open_count_; ++i) keep(open_[i].index);
    if (barrier < count) {
      keep(barrier);
    } else {
      add_span(count);
    }
  }
  part.end = static_cast<uint32_t>(to.residue.transfers.size());
  to.residue.parts.push_back(part);
}

// Pairs calls with returns, and stops at the first transfer that needs a stack rule. The enters
// that are open by then need one too, since the rule may close their frames.
uint32_t Folder::match_up_to_barrier(uint32_t first) {
  const Transfer* const transfers = transfers_.data();
  const auto count = static_cast<uint32_t>(transfers_.size());
  const uint64_t order = untimed_order_;
  size_t size = 1;
  FunctionId current = transfers[first - 1].function;
  uint32_t index = first;
  for (; index < count; ++index) {
    const Transfer& transfer = transfers[index];
    if (size + 1 >= open_.size()) [[unlikely]]
      open_.resize(2 * (size + 1));
    const OpenEnter top = open_[size - 1];
    if (transfer.kind == TransferKind::kReturn) {
      if (transfer.to != top.return_site || transfer.function != top.caller) [[unlikely]]
        break;
      size = top.below;
    } else if (transfer.kind <= TransferKind::kIndirectJump) [[likely]] {
      const KnownFunction& known = functions_[transfer.function];
      const bool is_checked =
          transfer.kind != TransferKind::kIndirectJump || transfer.to == known.checked_entry;
      if ((transfer.time.value + order < known.entered_by || !is_checked) && !is_plain_enter(index))
          [[unlikely]]
        break;
      open_[size] =
          transfer.kind == TransferKind::kCall
              ? OpenEnter{index, static_cast<uint32_t>(size), transfer.return_site, current}
              : OpenEnter{index, top.below, top.return_site, top.caller};
      ++size;
    } else if (transfer.kind != TransferKind::kInstruction) {
      break;
    }
    current = transfer.function;
  }
  open_count_ = static_cast<uint32_t>(size);
  return index;
}

bool Folder::is_plain_enter(uint32_t index) {
  const Transfer& enter = transfers_[index];
  if (!is_plain(code_.functions[enter.function].role)) return false;
  KnownFunction& known = functions_[enter.function];
  const bool is_indirect_jump = enter.kind == TransferKind::kIndirectJump;
  if (is_indirect_jump && enter.to != known.checked_entry) {
    if (!code_.sites[enter.to].is_entry || facts_.is_landing_pad(enter.to)) return false;
    known.checked_entry = enter.to;
  }
  const uint64_t order = enter.time.value + untimed_order_;
  if (order < known.entered_by) {
    known.entered_by = order;
    first_enters_.push_back(
        {index, {order, enter.function, transfers_[index - 1].function, is_indirect_jump}});
  }
  return true;
}

void Folder::keep(uint32_t index) {
  add_span(index);
  to_->residue.transfers.push_back(transfers_[index]);
  done_ = index + 1;
}

// All that is not done before `end` is whole calls, perhaps with instructions around them.
void Folder::add_span(uint32_t end) {
  Residue& residue = to_->residue;
  const auto is_instruction = [&](uint32_t index) {
    return transfers_[index].kind == TransferKind::kInstruction;
  };
  for (; done_ < end && is_instruction(done_); ++done_)
    residue.transfers.push_back(transfers_[done_]);
  if (done_ == end) return;
  uint32_t last = end - 1;
  while (is_instruction(last)) --last;

  if (to_->summarizer != nullptr) {
    to_->summarizer->add({to_->range, static_cast<uint32_t>(residue.spans.size())},
                         transfers_.subspan(done_, last + 1 - done_), residue.notes);
  }
  residue.spans.push_back(
      {first_index_ + done_, first_index_ + last + 1, static_cast<uint32_t>(residue.notes.size())});
  residue.transfers.push_back({.time = transfers_[last].time,
                               .insns = transfers_[last].insns,
                               .kind = TransferKind::kFolded});
  // The rules see the other enters for themselves.
  for (; next_first_enter_ < first_enters_.size() && first_enters_[next_first_enter_].index < end;
       ++next_first_enter_) {
    const Candidate& candidate = first_enters_[next_first_enter_];
    if (candidate.index >= done_) residue.first_enters.push_back(candidate.enter);
  }
  for (done_ = last + 1; done_ < end; ++done_) residue.transfers.push_back(transfers_[done_]);
}

}  // namespace pt2calls
