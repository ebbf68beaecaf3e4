#include "xray/log_formats.h"

namespace pt2calls::xray {

void read_basic_records(FileReader& file, const FileHeader& header, LogFile& log) {
  constexpr uint16_t kArgumentRecord = 1;
  constexpr uint16_t kFirstVersionWithPid = 3;
  while (file.remaining() > 0) {
    const size_t offset = file.position();
    if (file.remaining() < sizeof(FunctionRecord)) {
      throw Damage(
          offset, fmt::format("the last record is cut short. 'truncate -s {} FILE' keeps the rest.",
                              offset));
    }
    const auto record = file.read<FunctionRecord>();
    if (record.type == kArgumentRecord) continue;
    if (record.type != 0)
      throw Damage(offset, fmt::format("no record has the type {}", record.type));
    if (record.kind > EntryKind::kEnterWithArgument) {
      throw Damage(
          offset, fmt::format("no function record has the kind {}", static_cast<int>(record.kind)));
    }
    log.add({header.version >= kFirstVersionWithPid ? record.pid : 0, record.tid},
            {record.time, static_cast<uint32_t>(record.function), record.cpu,
             without_argument(record.kind)});
  }
}

}  // namespace pt2calls::xray
