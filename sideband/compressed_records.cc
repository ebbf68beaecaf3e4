#include "sideband/compressed_records.h"

#include "base/byte_reader.h"

namespace pt2calls {

void CompressedRecords::add(Bytes payload, const Container::Visitor& visit) {
  constexpr size_t kStep = size_t{1} << 16;
  if (!stream_) stream_.reset(ZSTD_createDStream());
  ZSTD_inBuffer input{payload.data(), payload.size(), 0};
  for (bool filled = true; filled || input.pos < input.size;) {
    const size_t held = unpacked_.size();
    unpacked_.resize(held + kStep);
    ZSTD_outBuffer output{unpacked_.data() + held, kStep, 0};
    if (ZSTD_isError(ZSTD_decompressStream(stream_.get(), &output, &input)) != 0) throw ShortData();
    unpacked_.resize(held + output.pos);
    filled = output.pos == kStep;
    visit_whole_records(visit);
  }
}

void CompressedRecords::visit_whole_records(const Container::Visitor& visit) {
  ByteReader reader(unpacked_);
  while (reader.remaining() >= sizeof(perf_event_header)) {
    const auto header = read_at<perf_event_header>(unpacked_, reader.position());
    if (header.size < sizeof header) throw ShortData();
    if (header.size > reader.remaining()) break;
    visit({header.type, header.misc, reader.bytes(header.size).subspan(sizeof header)});
  }
  unpacked_.erase(unpacked_.begin(), unpacked_.end() - static_cast<ptrdiff_t>(reader.remaining()));
}

}  // namespace pt2calls
