#include "base/byte_reader.h"
#include "xray/log_formats.h"

namespace pt2calls::xray {

void read_basic_records(const MappedFile& file, const FileHeader& header, LogFile& log) {
  constexpr uint16_t kArgumentRecord = 1;
  constexpr uint16_t kFirstVersionWithPid = 3;
  constexpr size_t kReleasePagesEvery = size_t{1} << 24;
  for (ByteReader reader(file.bytes(), sizeof header); reader.remaining() > 0;) {
    const size_t offset = reader.position();
    if (reader.remaining() < sizeof(FunctionRecord)) {
      throw Damage(
          offset, fmt::format("the last record is cut short. 'truncate -s {} FILE' keeps the rest.",
                              offset));
    }
    if (offset % kReleasePagesEvery == 0) file.release_pages();
    const auto record = reader.read<FunctionRecord>();
    if (record.type == kArgumentRecord) continue;
    if (record.type != 0)
      throw Damage(offset, fmt::format("no record has the type {}", record.type));
    if (record.kind > EntryKind::kEnterWithArgument) {
      throw Damage(
          offset, fmt::format("no function record has the kind {}", static_cast<int>(record.kind)));
    }
    log.threads[{header.version >= kFirstVersionWithPid ? record.pid : 0, record.tid}].push_back(
        {record.time, static_cast<uint32_t>(record.function), record.cpu,
         without_argument(record.kind)});
  }
}

}  // namespace pt2calls::xray
