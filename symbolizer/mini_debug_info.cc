#include "symbolizer/mini_debug_info.h"

#include <lzma.h>

#include "base/error.h"

namespace pt2calls {

std::vector<uint8_t> unpack_mini_debug_info(const ElfFile& file) {
  constexpr size_t kLargestSize = size_t{1} << 30;
  constexpr size_t kUsualRatio = 8;
  const ElfSection* section = file.section(".gnu_debugdata");
  const Elf_Data* data = section == nullptr ? nullptr : section->data();
  if (data == nullptr) return {};
  for (size_t room = kUsualRatio * (data->d_size + 1); room <= kLargestSize; room *= 2) {
    std::vector<uint8_t> unpacked(room);
    uint64_t memory_limit = kLargestSize;
    size_t read = 0;
    size_t written = 0;
    const lzma_ret result =
        lzma_stream_buffer_decode(&memory_limit, 0, nullptr, static_cast<uint8_t*>(data->d_buf),
                                  &read, data->d_size, unpacked.data(), &written, room);
    if (result == LZMA_BUF_ERROR) continue;
    if (result != LZMA_OK) break;
    unpacked.resize(written);
    return unpacked;
  }
  throw Error("its .gnu_debugdata is damaged, or unpacks to over 1 GiB");
}

}  // namespace pt2calls
