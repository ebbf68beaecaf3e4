#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/arena.h"
#include "base/descriptor.h"

namespace pt2calls {

// Any number of pages in a fixed amount of memory. Those that do not fit wait in a temporary file.
// Even reading changes the cache, so only one thread may use it at a time.
class PageCache {
 public:
  enum class PageId : uint32_t {};
  static constexpr size_t kPageBytes = 4096;

  explicit PageCache(size_t bytes_in_memory);

  // A new page holds arbitrary bytes.
  PageId add_page();
  void drop_page(PageId page) noexcept;

  // The bytes stay in place only until the next call of any function of the cache.
  const std::byte* read(PageId page) { return bytes_of(frame_of(page)); }
  std::byte* change(PageId page) {
    const uint32_t frame = frame_of(page);
    frames_[frame].is_changed = true;
    return bytes_of(frame);
  }

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};

  struct Frame {
    uint32_t page = kNone;
    bool is_changed = false;
  };

  std::byte* bytes_of(uint32_t frame) { return bytes_ + (size_t{frame} * kPageBytes); }
  uint32_t frame_of(PageId page) {
    const uint32_t frame = frame_numbers_[static_cast<uint32_t>(page)];
    return frame != kNone ? frame : load(static_cast<uint32_t>(page));
  }
  uint32_t load(uint32_t page);
  void save_from(uint32_t frame);
  uint32_t give_frame_to(uint32_t page);

  Arena arena_;
  std::byte* bytes_;
  std::vector<Frame> frames_;
  uint32_t next_victim_ = 0;
  uint32_t after_last_load_ = kNone;
  uint32_t pages_in_file_ = 0;
  std::vector<uint32_t> frame_numbers_;  // By page.
  // Its capacity covers all pages, so that drop_page() cannot fail.
  std::vector<uint32_t> dropped_pages_;
  Descriptor file_;
};

}  // namespace pt2calls
