#include "base/file_reader.h"

#include <algorithm>

namespace pt2calls {

void FileReader::refill(size_t count) {
  constexpr size_t kBufferBytes = size_t{1} << 17;
  if (count > remaining()) throw ShortData();
  buffer_start_ = position_;
  buffer_.resize(std::min(std::max(count, kBufferBytes), remaining()));
  file_.descriptor.read_at(buffer_start_, std::as_writable_bytes(std::span(buffer_)));
}

}  // namespace pt2calls
