#include "xray/log.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "xray/log_formats.h"

namespace pt2calls::xray {
namespace {

bool has_binary_header(Bytes bytes) {
  return bytes.size() >= 4 && bytes[0] != 0 && bytes[0] < '\t' && bytes[1] == 0 && bytes[2] <= 1 &&
         bytes[3] == 0;
}

bool has_yaml_header(Bytes bytes) {
  constexpr size_t kReach = 4096;
  std::string text(as_text(bytes).substr(0, kReach));
  std::erase(text, '\0');  // UTF-16 is YAML too.
  return !text.starts_with("PERFILE2") && !text.starts_with("\177ELF") &&
         (text.find("cycle-frequency") != std::string::npos ||
          text.find("func-id") != std::string::npos);
}

LogFile read_file(const MappedFile& file) {
  LogFile log;
  const Bytes bytes = file.bytes();
  if (!has_binary_header(bytes)) {
    if (bytes.empty()) throw Damage(0, "the file is empty");
    if (!has_yaml_header(bytes)) throw Damage(0, "this is no XRay log");
    read_yaml_log(file, log);
    return log;
  }
  if (bytes.size() < sizeof(FileHeader))
    throw Damage(bytes.size(), "the file ends inside its header");
  const auto header = read_at<FileHeader>(bytes, 0);
  const int newest = header.mode == 0 ? 3 : 5;
  if (header.version > newest) {
    throw Damage(
        0, fmt::format("its version is {}, and the newest known is {}", header.version, newest));
  }
  log.ticks_per_second = header.ticks_per_second;
  (header.mode == 0 ? read_basic_records : read_fdr_records)(file, header, log);
  return log;
}

// A ring that wrapped is not in time order, and a fork or a race writes records twice. Either way a
// thread's time steps back, so the stretches between such steps are sorted, and cut where they
// repeat.
uint64_t put_in_order(std::vector<LogEvent>& events) {
  std::vector<std::span<const LogEvent>> stretches;
  for (auto first = events.begin(); first != events.end();) {
    const auto last = std::ranges::is_sorted_until(first, events.end(), {}, &LogEvent::ticks);
    stretches.emplace_back(first, last);
    first = last;
  }
  if (stretches.size() < 2) return 0;
  std::ranges::stable_sort(stretches, {},
                           [](std::span<const LogEvent> stretch) { return stretch.front().ticks; });
  std::vector<LogEvent> ordered;
  for (std::span<const LogEvent> stretch : stretches) {
    auto copy = std::ranges::lower_bound(ordered, stretch.front().ticks, {}, &LogEvent::ticks);
    while (copy != ordered.end() && copy->ticks == stretch.front().ticks &&
           *copy != stretch.front())
      ++copy;
    const auto fresh = std::mismatch(stretch.begin(), stretch.end(), copy, ordered.end()).first;
    // What is left over belongs where its time says, which is nearly always the end.
    const auto old_size = static_cast<ptrdiff_t>(ordered.size());
    ordered.insert(ordered.end(), fresh, stretch.end());
    if (old_size > 0 && fresh != stretch.end() && fresh->ticks < ordered[old_size - 1].ticks) {
      const auto from = std::ranges::upper_bound(ordered.begin(), ordered.begin() + old_size,
                                                 fresh->ticks, {}, &LogEvent::ticks);
      std::ranges::inplace_merge(from, ordered.begin() + old_size, ordered.end(), {},
                                 &LogEvent::ticks);
    }
  }
  const uint64_t repeats = events.size() - ordered.size();
  events = std::move(ordered);
  return repeats;
}

void add_thread(Log& log, LogThread thread, size_t threads_of_other_files) {
  log.duplicates += put_in_order(thread.events);
  for (LogThread& other : std::span(log.threads).first(threads_of_other_files)) {
    if (other.pid != thread.pid || other.tid != thread.tid) continue;
    const size_t shared =
        std::ranges::mismatch(thread.events, other.events).in1 - thread.events.begin();
    if (shared == std::min(thread.events.size(), other.events.size())) {
      log.duplicates += shared;
      if (shared < thread.events.size()) other.events = std::move(thread.events);
      return;
    }
    if (shared > thread.shared_history) thread.shared_history = shared;
    if (other.shared_history == 0) other.shared_history = shared;
  }
  log.threads.push_back(std::move(thread));
}

}  // namespace

bool is_xray_log(const std::string& path) {
  try {
    const MappedFile file = MappedFile::open_regular(path);
    return has_binary_header(file.bytes()) || has_yaml_header(file.bytes());
  } catch (const Error&) {
    return false;
  }
}

Log read_logs(const std::vector<std::string>& paths) {
  Log log;
  for (const std::string& path : paths) {
    const MappedFile file = MappedFile::open_input(path);
    LogFile part;
    try {
      part = read_file(file);
    } catch (const Damage& damage) {
      throw Error("{}: {}", file.name(), damage.what());
    }
    if (part.threads.empty() && paths.size() == 1) {
      throw Error(
          "{}: the log has no records after its header, which ends at byte {}.\n"
          "XRay drops calls under 5 us unless it has func_duration_threshold_us=0, gives small "
          "functions sleds only with -fxray-instruction-threshold=1, and loses its buffers at "
          "_exit or a crash.",
          file.name(), file.bytes().size());
    }
    log.ticks_per_second = part.ticks_per_second;
    log.is_fdr |= part.is_fdr;
    const size_t threads_before = log.threads.size();
    for (auto& [ids, events] : part.threads)
      add_thread(log, {ids.first, ids.second, std::move(events)}, threads_before);
  }
  if (log.threads.empty())
    throw Error("{}: neither this log nor the others have any records", paths.front());
  std::ranges::stable_sort(log.threads, {},
                           [](const LogThread& thread) { return thread.events.front().ticks; });
  return log;
}

}  // namespace pt2calls::xray
