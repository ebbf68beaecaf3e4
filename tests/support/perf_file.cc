#include "tests/support/perf_file.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>

namespace pt2calls::test {

std::string PerfFile::Entry::bytes() const {
  return std::string(
             raw_bytes(perf_event_header{type, misc, static_cast<uint16_t>(body.size() + 8)})) +
         body + trace;
}

PerfFile::PerfFile(std::string_view file) {
  const Bytes all = as_bytes(file);
  const auto header = read_at<perf::FileHeader>(all, 0);
  for (uint64_t at = header.attrs.offset; at < header.attrs.offset + header.attrs.size;
       at += header.attr_size) {
    Attr& attr = attrs.emplace_back();
    file.copy(reinterpret_cast<char*>(&attr.attr), PERF_ATTR_SIZE_VER5, at);
    attr.id = read_at<uint64_t>(all, read_at<uint64_t>(all, at + PERF_ATTR_SIZE_VER5));
  }
  ByteReader reader(all, header.data.offset);
  while (reader.position() < header.data.offset + header.data.size) {
    const auto head = reader.read<perf_event_header>();
    Entry& entry = records.emplace_back(
        Entry{head.type, head.misc, std::string(as_text(reader.bytes(head.size - 8)))});
    if (entry.type == perf::kAuxtraceRecord)
      entry.trace = as_text(reader.bytes(entry.get<uint64_t>(0)));
  }
  for (uint64_t bit = 0; bit < 64; ++bit) {
    if ((header.features[0] >> bit & 1) == 0) continue;
    const auto section = reader.read<perf::Section>();
    if (bit != perf::kAuxtraceIndex) features[bit] = file.substr(section.offset, section.size);
  }
}

std::string PerfFile::bytes(size_t attr_size) const {
  perf::FileHeader header{.size = sizeof header, .attr_size = attr_size + sizeof(perf::Section)};
  perf::kMagic.copy(header.magic.data(), header.magic.size());
  std::string file(sizeof header, '\0');
  for (const Attr& attr : attrs) file += raw_bytes(attr.id);
  header.attrs = {file.size(), attrs.size() * header.attr_size};
  for (uint64_t id_at = sizeof header; Attr attr : attrs) {
    attr.attr.size = static_cast<uint32_t>(attr_size);
    file.append(raw_bytes(attr.attr).substr(0, PERF_ATTR_SIZE_VER5))
        .append(attr_size - PERF_ATTR_SIZE_VER5, '\0');
    file += raw_bytes(perf::Section{std::exchange(id_at, id_at + 8), 8});
  }
  header.data.offset = file.size();
  std::map<uint64_t, std::string> sections = features;
  std::string index;
  for (const Entry& entry : records) {
    if (entry.type == perf::kAuxtraceRecord)
      index += raw_bytes(perf::Section{file.size(), entry.body.size() + 8});
    file += entry.bytes();
  }
  sections[perf::kAuxtraceIndex] =
      std::string(raw_bytes(index.size() / sizeof(perf::Section))) + index;
  header.data.size = file.size() - header.data.offset;
  uint64_t offset = file.size() + (sections.size() * sizeof(perf::Section));
  for (const auto& [bit, content] : sections) {
    header.features[bit / 64] |= uint64_t{1} << (bit % 64);
    file +=
        raw_bytes(perf::Section{std::exchange(offset, offset + content.size()), content.size()});
  }
  for (const auto& [bit, content] : sections) file += content;
  return file.replace(0, sizeof header, raw_bytes(header));
}

PerfFile::Entry& PerfFile::first(uint32_t type) {
  return records.at(std::ranges::find(records, type, &Entry::type) - records.begin());
}

void PerfFile::set_info(perf::PtInfoWord word, uint64_t value) {
  first(perf::kAuxtraceInfoRecord).set(8 + (size_t{8} * word), value);
}

std::pair<std::string, std::vector<size_t>> PerfFile::trace() const {
  std::string all;
  std::vector<size_t> ends;
  for (const Entry& entry : records) {
    if (entry.type != perf::kAuxtraceRecord || entry.get<perf::Auxtrace>(0).buffer != 0) continue;
    all.resize(entry.get<perf::Auxtrace>(0).offset);
    if (!all.empty()) ends.push_back(all.size());
    all += entry.trace;
  }
  ends.push_back(all.size());
  return {all, ends};
}

void PerfFile::compress() {
  constexpr uint64_t kCompressedFeature = 27;
  constexpr size_t kPieceSize = 301;
  features.erase(perf::kBuildIds);
  features[kCompressedFeature] = raw_bytes(std::array<uint32_t, 5>{0, 1, 1, 1, 1U << 20});
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> stream(ZSTD_createCCtx(),
                                                                    &ZSTD_freeCCtx);
  std::string waiting;
  const auto flush = [&] {
    for (size_t at = 0; at < waiting.size(); at += kPieceSize) {
      std::string packed(4 * kPieceSize, '\0');
      ZSTD_inBuffer in{waiting.data() + at, std::min(kPieceSize, waiting.size() - at), 0};
      ZSTD_outBuffer out{packed.data(), packed.size(), 0};
      ZSTD_compressStream2(stream.get(), &out, &in, ZSTD_e_flush);
      packed.resize(out.pos);
      packed.insert(0, raw_bytes(uint64_t{out.pos})).append(7 - ((out.pos + 7) % 8), '\0');
      records.push_back({perf::kPaddedCompressedRecord, 0, packed});
    }
    waiting.clear();
  };
  for (Entry& entry : std::exchange(records, {})) {
    if (entry.type < perf::kFirstToolRecord) {
      waiting += entry.bytes();
      continue;
    }
    flush();
    records.push_back(std::move(entry));
  }
  flush();
}

void PerfFile::take_snapshots(size_t size) {
  set_info(perf::kSnapshotMode, 1);
  const auto [all, ends] = trace();
  for (size_t next = 0; Entry & entry : records) {
    if (entry.type != perf::kAuxtraceRecord) continue;
    const size_t end = ends.at(next++);
    const size_t start = end - std::min(end, size);
    entry.trace = all.substr(start, end - start);
    entry.trace.resize((entry.trace.size() + 7) / 8 * 8);
    entry.set(0, std::array<uint64_t, 2>{entry.trace.size(), start});
  }
}

}  // namespace pt2calls::test
