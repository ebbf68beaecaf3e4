#include "browser/thread_log.h"

#include <bit>

namespace pt2calls::browser {

void ThreadLog::make_room(const Record& record) {
  if (open_.records == 0) open_.first = last_ = record.moment;
  if (bytes_.size() - used_ < record_code::kMostBytes)
    bytes_.resize((2 * bytes_.size()) + record_code::kMostBytes);
}

void ThreadLog::add(const CodedSpan& span, const Record& first, std::string_view rest,
                    const Moment& end) {
  make_room(first);
  for (const FunctionId function : span.functions) note_enter(function);
  used_ = record_code::write(first, last_, &bytes_[used_]) - bytes_.data();
  bytes_.resize(std::max(bytes_.size(), used_ + rest.size()));
  used_ += rest.copy(&bytes_[used_], rest.size());
  last_ = end;
  open_.most_depth = std::max(open_.most_depth, depth_ + span.heading.most_depth);
  open_.records += span.heading.records;
  if (open_.records >= kRecordsInChunk) end_chunk();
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
  open_.ticket = spool_->put(bytes_.substr(0, size));
  chunks_.push_back(std::exchange(
      open_,
      {.depth_before = depth_, .least_depth = depth_, .most_depth = depth_, .gaps_before = gaps_}));
}

void ThreadLog::flush() {
  if (open_.records > 0) end_chunk();
  std::string().swap(bytes_);
  std::vector<uint64_t>().swap(is_entered_);
}

}  // namespace pt2calls::browser
