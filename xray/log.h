#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/paged_vector.h"
#include "xray/basic_format.h"

namespace pt2calls::xray {

// A function record of a log. An enter with arguments is a plain enter here.
struct LogEvent {
  uint64_t ticks = 0;
  uint32_t function = 0;  // Object number << 24 | id within the object.
  uint16_t cpu = 0;
  EntryKind kind = EntryKind::kEnter;

  friend bool operator==(const LogEvent&, const LogEvent&) = default;
};

struct LogThread {
  int32_t pid = 0;
  int32_t tid = 0;
  PagedVector<LogEvent> events;  // In order, without repeats.
  // After a fork in FDR mode both processes write the history so far, under the parent's ids. Then
  // two threads start with this many events in common, and the log does not say which is the child.
  size_t shared_history = 0;
};

// A log that does not give its clock's rate is taken to count nanoseconds.
constexpr uint64_t known_rate(uint64_t ticks_per_second) {
  return ticks_per_second == 0 ? kNanosecondsPerSecond : ticks_per_second;
}

// Converts a time between clocks of two rates. It stops at the largest value and does not wrap.
constexpr uint64_t rescaled(uint64_t ticks, uint64_t from_rate, uint64_t to_rate) {
  if (from_rate == to_rate) return ticks;
  return static_cast<uint64_t>(
      std::min<__uint128_t>(__uint128_t{ticks} * to_rate / from_rate, UINT64_MAX));
}

// The functions that a YAML log names, by process and id.
using LogNames = std::map<std::pair<int32_t, uint32_t>, std::string>;

// What one run of a program logged. The events are in pages, most of them in a temporary file if
// the log is large.
struct Log {
  static constexpr size_t kBytesInMemory = size_t{64} << 20;

  std::shared_ptr<PageCache> pages = std::make_shared<PageCache>(kBytesInMemory);
  uint64_t ticks_per_second = 0;
  bool is_fdr = false;  // FDR mode keeps only 4 bits of object numbers, and may lose old buffers.
  uint64_t duplicates = 0;
  std::vector<LogThread> threads;  // By their first event; none is empty.
  LogNames names;

  [[nodiscard]] uint64_t ticks_in_second() const { return known_rate(ticks_per_second); }
};

// Whether the file starts as an XRay log does. False if it cannot be read.
bool is_xray_log(const std::string& path);

// Reads basic, FDR and YAML logs. Throws Error, with the cause and the byte, on an empty or damaged
// one. All times are converted to the clock rate of the first log.
Log read_logs(const std::vector<std::string>& paths);

}  // namespace pt2calls::xray
