#include "base/page_cache.h"

#include <utility>

#include "base/bytes.h"

namespace pt2calls {

PageCache::PageId PageCache::add_page() {
  if (dropped_pages_.empty()) {
    frame_numbers_.push_back(kNone);
    dropped_pages_.reserve(frame_numbers_.capacity());
    dropped_pages_.push_back(static_cast<uint32_t>(frame_numbers_.size() - 1));
  }
  const uint32_t page = dropped_pages_.back();
  dropped_pages_.pop_back();
  const uint32_t frame = frame_numbers_[page];
  (frame != kNone ? frames_[frame] : give_frame_to(page)).is_changed = true;
  return PageId{page};
}

void PageCache::drop_page(PageId page) noexcept {
  const auto number = static_cast<uint32_t>(page);
  if (frame_numbers_[number] != kNone) frames_[frame_numbers_[number]].is_changed = false;
  dropped_pages_.push_back(number);
}

PageCache::Frame& PageCache::load(uint32_t page) {
  Frame& frame = give_frame_to(page);
  file_.read_at(uint64_t{page} * kPageBytes, *frame.bytes);
  return frame;
}

// The page that came in first goes out first. That suits data that is mostly read in order.
PageCache::Frame& PageCache::give_frame_to(uint32_t page) {
  if (frames_.size() < most_frames_) frames_.emplace_back();
  const size_t number = next_victim_ % frames_.size();
  Frame& frame = frames_[number];
  if (frame.is_changed) {
    if (!file_.is_open()) file_ = Descriptor::temporary();
    file_.write_at(uint64_t{frame.page} * kPageBytes, raw_bytes(*frame.bytes));
    frame.is_changed = false;
  }
  if (frame.page != kNone) frame_numbers_[frame.page] = kNone;
  frame.page = page;
  frame_numbers_[page] = static_cast<uint32_t>(number);
  next_victim_ = number + 1;
  return frame;
}

}  // namespace pt2calls
