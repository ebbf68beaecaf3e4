#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/descriptor.h"

namespace pt2calls {

// Any number of pages in a fixed amount of memory. Those that do not fit wait in a temporary file.
// Even reading changes the cache, so only one thread may use it at a time.
class PageCache {
 public:
  enum class PageId : uint32_t {};
  static constexpr size_t kPageBytes = 4096;

  explicit PageCache(size_t bytes_in_memory) : most_frames_(bytes_in_memory / kPageBytes) {}

  // A new page holds arbitrary bytes.
  PageId add_page();
  void drop_page(PageId page) noexcept;

  // The bytes stay in place only until the next call of any function of the cache.
  const std::byte* read(PageId page) { return frame_of(page).bytes->data(); }
  std::byte* change(PageId page) {
    Frame& frame = frame_of(page);
    frame.is_changed = true;
    return frame.bytes->data();
  }

 private:
  static constexpr uint32_t kNone = ~uint32_t{0};
  using Page = std::array<std::byte, kPageBytes>;

  struct Frame {
    std::unique_ptr<Page> bytes = std::make_unique<Page>();
    uint32_t page = kNone;
    bool is_changed = false;
  };

  Frame& frame_of(PageId page) {
    const uint32_t frame = frame_numbers_[static_cast<uint32_t>(page)];
    return frame != kNone ? frames_[frame] : load(static_cast<uint32_t>(page));
  }
  Frame& load(uint32_t page);
  Frame& give_frame_to(uint32_t page);

  size_t most_frames_;
  std::vector<Frame> frames_;
  size_t next_victim_ = 0;
  std::vector<uint32_t> frame_numbers_;  // By page.
  // Its capacity covers all pages, so that drop_page() cannot fail.
  std::vector<uint32_t> dropped_pages_;
  Descriptor file_;
};

}  // namespace pt2calls
