#include "base/page_cache.h"

#include <algorithm>

namespace pt2calls {
namespace {

// A system call for each page would cost more than the copying.
constexpr uint32_t kMostPagesAtOnce = 32;

}  // namespace

PageCache::PageCache(size_t bytes_in_memory)
    : arena_(bytes_in_memory),
      bytes_(static_cast<std::byte*>(arena_.allocate(arena_.capacity()))),
      frames_(arena_.capacity() / kPageBytes) {}

PageCache::PageId PageCache::add_page() {
  if (dropped_pages_.empty()) {
    frame_numbers_.push_back(kNone);
    dropped_pages_.reserve(frame_numbers_.capacity());
    dropped_pages_.push_back(static_cast<uint32_t>(frame_numbers_.size() - 1));
  }
  const uint32_t page = dropped_pages_.back();
  dropped_pages_.pop_back();
  const uint32_t frame = frame_numbers_[page];
  frames_[frame != kNone ? frame : give_frame_to(page)].is_changed = true;
  return PageId{page};
}

void PageCache::drop_page(PageId page) noexcept {
  const auto number = static_cast<uint32_t>(page);
  if (frame_numbers_[number] != kNone) frames_[frame_numbers_[number]].is_changed = false;
  dropped_pages_.push_back(number);
}

// If the page follows those that were loaded last, the next ones come with it.
uint32_t PageCache::load(uint32_t page) {
  const uint32_t most = page == after_last_load_ ? kMostPagesAtOnce : 1;
  const uint32_t frame = give_frame_to(page);
  uint32_t count = 1;
  for (; count < most && next_victim_ != 0 && page + count < pages_in_file_ &&
         frame_numbers_[page + count] == kNone;
       ++count)
    give_frame_to(page + count);
  file_.read_at(uint64_t{page} * kPageBytes, {bytes_of(frame), count * kPageBytes});
  after_last_load_ = page + count;
  return frame;
}

// Also saves the next frames, as far as they have the next pages.
void PageCache::save_from(uint32_t frame) {
  const uint32_t page = frames_[frame].page;
  uint32_t count = 1;
  while (count < kMostPagesAtOnce && frame + count < frames_.size() &&
         frames_[frame + count].is_changed && frames_[frame + count].page == page + count)
    ++count;
  if (!file_.is_open()) file_ = Descriptor::temporary();
  file_.write_at(uint64_t{page} * kPageBytes,
                 {reinterpret_cast<const char*>(bytes_of(frame)), count * kPageBytes});
  for (Frame& saved : std::span(frames_).subspan(frame, count)) saved.is_changed = false;
  pages_in_file_ = std::max(pages_in_file_, page + count);
}

// The page that came in first goes out first. That suits data that is mostly read in order.
uint32_t PageCache::give_frame_to(uint32_t page) {
  const uint32_t number = next_victim_;
  Frame& frame = frames_[number];
  if (frame.is_changed) save_from(number);
  if (frame.page != kNone) frame_numbers_[frame.page] = kNone;
  frame.page = page;
  frame_numbers_[page] = number;
  next_victim_ = number + 1 == frames_.size() ? 0 : number + 1;
  return number;
}

}  // namespace pt2calls
