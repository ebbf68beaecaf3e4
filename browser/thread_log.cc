#include "browser/thread_log.h"

#include <bit>

namespace pt2calls::browser {

void ThreadLog::make_room(const Moment& moment) {
  constexpr size_t kRoom = std::max(record_code::kMostBytes, 1 + sizeof(LoggedSpan));
  if (open_.records == 0) open_.first = last_ = moment;
  if (bytes_.size() - used_ < kRoom) bytes_.resize((2 * bytes_.size()) + kRoom);
}

// To read a chunk takes a decode of each of its ranges, so it has only a few.
void ThreadLog::add(const SkippedSpan& span, const SpanOutline& outline) {
  constexpr uint32_t kMostRangesInChunk = 4;
  OpenRange& range = ranges_[span.start.cpu];
  if (range.id != span.id.range) range = {span.id.range};
  if (range.chunk != chunks_.size()) {
    if (open_.ranges == kMostRangesInChunk) end_chunk();
    ++open_.ranges;
    range.chunk = chunks_.size();
    for (const FunctionId function : range.entered) note_enter(function);
  }
  for (const FunctionId function : outline.functions)
    note_enter(range.entered.emplace_back(function));

  make_room(span.start);
  const auto chunk = static_cast<uint32_t>(chunks_.size());
  const uint32_t height = std::ranges::max(outline.skyline, {}, &SpanOutline::Stretch::depth).depth;
  const LoggedSpan logged{{depth_, depth_ + height},
                          span.start,
                          span.end,
                          {chunk, open_.records},
                          {chunk, open_.records + (2 * outline.heading.calls)},
                          span.id.range,
                          span.first_transfer,
                          span.transfers};
  bytes_[used_] = record_code::kSpan;
  std::memcpy(&bytes_[used_ + 1], &logged, sizeof logged);
  used_ += 1 + sizeof logged;
  last_ = span.end;
  open_.most_depth = std::max(open_.most_depth, logged.most_depth);
  open_.records = logged.end.offset;
  if (used_ >= kBytesInChunk) end_chunk();
}

void ThreadLog::end_chunk() {
  size_t functions = 0;
  for (const uint64_t word : is_entered_) functions += std::popcount(word);
  open_.entered.reserve(functions);
  for (uint32_t first = 0; uint64_t& word : is_entered_) {
    for (; word != 0; word &= word - 1)
      open_.entered.push_back(FunctionId{first + std::countr_zero(word)});
    first += 64;
  }
  // A reader loads a whole word for the last record too.
  const size_t size = std::exchange(used_, 0) + sizeof(uint64_t);
  bytes_.resize(std::max(bytes_.size(), size));
  open_.ticket = store_->spool.put(bytes_.substr(0, size));
  chunks_.push_back(std::exchange(open_, {}));
  open_.depth_before = open_.least_depth = open_.most_depth = depth_;
  open_.gaps_before = gaps_;
}

void ThreadLog::flush() {
  if (open_.records > 0) end_chunk();
  std::string().swap(bytes_);
  std::vector<uint64_t>().swap(is_entered_);
}

}  // namespace pt2calls::browser
