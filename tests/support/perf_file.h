#pragma once

#include <linux/perf_event.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_reader.h"
#include "sideband/perf_format.h"

namespace pt2calls::test {

// A simulated perf.data taken apart, to be put together as other perfs and options would write it.
struct PerfFile {
  struct Attr {
    perf_event_attr attr{};
    uint64_t id = 0;
  };
  struct Entry {
    uint32_t type = 0;
    uint16_t misc = 0;
    std::string body;
    std::string trace;  // After an AUXTRACE record, with its padding.

    template <typename T>
    [[nodiscard]] T get(size_t offset) const {
      return read_at<T>(as_bytes(body), offset);
    }
    template <typename T>
    void set(size_t offset, const T& value) {
      body.replace(offset, sizeof value, raw_bytes(value));
    }
    [[nodiscard]] std::string bytes() const;
  };

  explicit PerfFile(std::string_view file);

  [[nodiscard]] std::string bytes(size_t attr_size = PERF_ATTR_SIZE_VER5) const;
  Entry& first(uint32_t type);
  void set_info(perf::PtInfoWord word, uint64_t value);
  // The whole trace of the first buffer, and where each of its chunks ends.
  [[nodiscard]] std::pair<std::string, std::vector<size_t>> trace() const;

  // As -z does in perfs later than the virtual machine's. The records cut the inner ones anywhere.
  void compress();
  // For one buffer: at the end of each chunk, a snapshot of its last `size` bytes.
  void take_snapshots(size_t size);

  std::vector<Attr> attrs;
  std::vector<Entry> records;
  std::map<uint64_t, std::string> features;
};

}  // namespace pt2calls::test
