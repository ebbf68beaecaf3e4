#pragma once

#include <map>

#include "base/error.h"
#include "xray/log.h"

namespace pt2calls::xray {

// One file's events by (pid, tid), in file order.
struct LogFile {
  uint64_t ticks_per_second = 0;
  bool is_fdr = false;
  std::map<std::pair<int32_t, int32_t>, std::vector<LogEvent>> threads;
};

// What is wrong with a log, without its name.
class Damage : public Error {
 public:
  Damage(size_t offset, std::string_view cause) : Error("at byte {}: {}", offset, cause) {}
};

// These throw Damage.
void read_basic_records(const MappedFile& file, const FileHeader& header, LogFile& log);
void read_fdr_records(const MappedFile& file, const FileHeader& header, LogFile& log);
void read_yaml_log(const MappedFile& file, LogFile& log);

inline EntryKind without_argument(EntryKind kind) {
  return kind == EntryKind::kEnterWithArgument ? EntryKind::kEnter : kind;
}

}  // namespace pt2calls::xray
