// Threads that run at the same time take turns after nearly every transfer. As long as they are all
// in the middle of replayed spans, nothing but the order is left to decide, and this loop does only
// that. It keeps to the same order as the merger's turns.

#include <algorithm>

#include "calltree/merger.h"

namespace pt2calls {

// `cursor` belongs to the stream that has just been given the turn.
bool Merger::is_worth_interleaving(const Cursor& cursor) const {
  constexpr size_t kShortTurn = 4;
  return replays_ && !setting_.takes_spans_whole && cursor.rest.size() > kShortTurn &&
         cursor.rest[kShortTurn].time.value > limit_ &&
         cursor.rest.front().time.value <= last_order_before_event();
}

void Merger::interleave() {
  const uint64_t limit = last_order_before_event();
  size_t stream = turn_;
  size_t count = 0;
  PerfTime time;
  // A span's last transfer moves its cursor on, which is left to an ordinary turn.
  for (; count < interleaved_.size() && cursors_[stream].rest.size() > 1; ++count) {
    Cursor& cursor = cursors_[stream];
    const Transfer& transfer = cursor.rest.front();
    if (transfer.time.value > limit) break;
    time = transfer.time;
    interleaved_[count] = {&transfer, &cursor.base};
    threads_[index_of(cursor.base.thread)].last.insns = cursor.base.insns + transfer.insns;
    cursor.rest = cursor.rest.subspan(1);
    const Transfer& next = cursor.rest.front();
    // There are more streams than the processor's own prefetcher can follow.
    __builtin_prefetch(&cursor.rest[std::min<size_t>(cursor.rest.size() - 1, 6)]);
    heads_.set(stream, next.time.value);
    const Tournament::Entry first = heads_.first();
    const uint64_t if_it_goes_on = -(static_cast<uint64_t>(next.time.value == first.order) &
                                     static_cast<uint64_t>(!yields_at_tie(next)));
    stream = first.stream ^ ((first.stream ^ stream) & if_it_goes_on);
  }
  step_.kind = MergeStep::Kind::kInterleaved;
  step_.transfers = {};
  step_.interleaved = std::span(interleaved_).first(count);
  step_.base.time = now_;
  now_ = std::max(now_, time);
  order_ = time.value;
  turn_ = kNoStream;
  due_ = heads_.first().order <= limit ? static_cast<uint32_t>(stream) : kNoStream;
}

}  // namespace pt2calls
