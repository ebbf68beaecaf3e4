#include "views/tree_writer.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

namespace pt2calls {
namespace {

// A single thread does the folding, and cannot keep more helpers than this busy.
constexpr unsigned kMostHelpers = 3;
constexpr size_t kLinesInBatch = size_t{1} << 15;
// When it is a batch's turn, its text is written in pieces that fit the processor's cache. Before
// its turn, a batch buffers its text up to a limit, and then waits.
constexpr size_t kTextPieceBytes = size_t{1} << 18;
constexpr size_t kMostHeldBytes = size_t{1} << 22;

}  // namespace

TreeWriter::TreeWriter(const TreePrinter& printer, unsigned jobs, OutputFile& out)
    : printer_(printer), out_(out), slots_(std::clamp(jobs, 1U, kMostHelpers + 1) - 1) {}

void TreeWriter::add(std::span<const FoldedLine> lines) {
  if (slots_.empty() && filling_.empty() && lines.size() >= kLinesInBatch)
    return write_batch(lines, batches_++, own_text_);
  filling_.insert(filling_.end(), lines.begin(), lines.end());
  if (filling_.size() < kLinesInBatch) return;
  if (slots_.empty()) {
    write_batch(filling_, batches_++, own_text_);
  } else {
    hand_over();
  }
  filling_.clear();
}

void TreeWriter::finish() {
  write_batch(filling_, batches_++, own_text_);
  for (Slot& slot : slots_) {
    if (slot.is_written.valid()) slot.is_written.get();
  }
}

void TreeWriter::hand_over() {
  if (!pool_) pool_.emplace(slots_.size());
  Slot& slot = slots_[batches_ % slots_.size()];
  if (slot.is_written.valid()) slot.is_written.get();
  std::swap(filling_, slot.batch);
  slot.is_written = pool_->run(
      [this, &slot, number = batches_++] { write_batch(slot.batch, number, slot.text); });
}

// Returns false if the turn will never come.
bool TreeWriter::wait_for_turn(uint64_t number) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return turn_ == number || have_turns_ended_; });
  return !have_turns_ended_;
}

void TreeWriter::end_turns() {
  const std::scoped_lock lock(mutex_);
  have_turns_ended_ = true;
  changed_.notify_all();
}

void TreeWriter::write_batch(std::span<const FoldedLine> lines, uint64_t number,
                             std::vector<char>& text) {
  absl::Cleanup on_throw = [this] { end_turns(); };
  const size_t piece_room = kTextPieceBytes + printer_.room_for_line();
  size_t used = 0;
  do {
    text.resize(std::max(text.size(), used + piece_room));
    used += printer_.print(lines, std::span(text).subspan(used, piece_room));
    if (turn_ != number && !lines.empty() && used < kMostHeldBytes) continue;
    if (!wait_for_turn(number)) return;
    out_.write({text.data(), std::exchange(used, 0)});
  } while (!lines.empty());
  std::move(on_throw).Cancel();
  const std::scoped_lock lock(mutex_);
  ++turn_;
  changed_.notify_all();
}

}  // namespace pt2calls
