#include "symbolizer/probes.h"

#include <algorithm>

#include "base/byte_reader.h"

namespace pt2calls {
namespace {

// A note holds three addresses (the probe's, .stapsdt.base's and the semaphore's), then the
// provider, the name and the arguments as strings.
Probe read_probe(const ElfFile& file, Bytes note) {
  ByteReader reader(note);
  const auto read_address = [&] {
    return LinkAddress{file.pointer_size() == 8 ? reader.read<uint64_t>()
                                                : reader.read<uint32_t>()};
  };
  Probe probe{read_address()};
  const LinkAddress linked_base = read_address();
  probe.has_semaphore = read_address() != LinkAddress{};
  // Prelinking moves the code and the base, but not the notes. gold's --gc-sections drops the base.
  const ElfSection* base = file.section(".stapsdt.base");
  if (base != nullptr && linked_base != LinkAddress{})
    probe.address = probe.address + (base->start() - linked_base);
  const std::string_view provider = ByteReader(reader).padded_string(reader.remaining());
  reader.skip(provider.size() + 1);
  probe.name = fmt::format("{}:{}", provider, reader.padded_string(reader.remaining()));
  return probe;
}

}  // namespace

std::vector<Probe> read_probes(const ElfFile& file) {
  constexpr uint32_t kProbeNote = 3;
  constexpr uint8_t kNop = 0x90;
  std::vector<Probe> probes;
  const ElfSection* section = file.section(".note.stapsdt");
  Elf_Data* data = section == nullptr ? nullptr : section->data();
  GElf_Nhdr header;
  size_t name = 0;
  size_t body = 0;
  for (size_t next = 0;
       data != nullptr && (next = gelf_getnote(data, next, &header, &name, &body)) != 0;) {
    if (header.n_type != kProbeNote) continue;
    try {
      Probe probe =
          read_probe(file, {static_cast<const uint8_t*>(data->d_buf) + body, header.n_descsz});
      const Bytes code = file.bytes_from(probe.address);
      if (!code.empty() && code[0] == kNop) probes.push_back(std::move(probe));
    } catch (const ShortData&) {
      continue;
    }
  }
  std::ranges::stable_sort(probes, {}, &Probe::address);
  return probes;
}

}  // namespace pt2calls
