#include "symbolizer/elf_file.h"

#include <elfutils/libdwelf.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace pt2calls {

Elf_Data* ElfSection::data() const {
  Elf_Data* data = elf_getdata(handle, nullptr);
  return data != nullptr && data->d_buf != nullptr ? data : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  MappedFile file = MappedFile::open_regular(path);
  // A recording can name more files than a process may hold open.
  file.close_descriptor();
  auto elf = from_memory(file.bytes(), path);
  elf->file_ = std::move(file);
  return elf;
}

std::unique_ptr<ElfFile> ElfFile::from_memory(Bytes bytes, const std::string& name) {
  return std::unique_ptr<ElfFile>(new ElfFile(bytes, name));
}

ElfFile::ElfFile(Bytes bytes, const std::string& name) : bytes_(bytes) {
  [[maybe_unused]] static const unsigned kOnce = elf_version(EV_CURRENT);
  // The const_cast is safe: libelf does not write to a file in the host's byte order, and the byte
  // order is checked below.
  elf_.reset(elf_memory(const_cast<char*>(as_text(bytes).data()), bytes.size()));
  GElf_Ehdr header;
  if (gelf_getehdr(handle(), &header) == nullptr) throw Error("{}: not an ELF file", name);
  if ((header.e_machine != EM_X86_64 && header.e_machine != EM_386) ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw Error("{}: not built for x86", name);
  }
  width_ = header.e_machine == EM_386 ? CodeWidth::k32Bit : CodeWidth::k64Bit;
  entry_ = LinkAddress{header.e_entry};
  is_fixed_ = header.e_type == ET_EXEC;
  read_segments(name);
  read_sections();
}

void ElfFile::read_segments(const std::string& name) {
  GElf_Phdr header;
  for (int i = 0; gelf_getphdr(handle(), i, &header) != nullptr; ++i) {
    if (header.p_type != PT_LOAD || header.p_filesz == 0) continue;
    if (header.p_offset > bytes_.size() || header.p_filesz > bytes_.size() - header.p_offset ||
        header.p_vaddr + header.p_filesz < header.p_vaddr) {
      throw Error("{}: the file is cut short", name);
    }
    segments_.push_back(
        {{header.p_vaddr}, {header.p_offset}, header.p_filesz, (header.p_flags & PF_X) != 0});
  }
}

void ElfFile::read_sections() {
  size_t names = 0;
  elf_getshdrstrndx(handle(), &names);
  for (Elf_Scn* scn = elf_nextscn(handle(), nullptr); scn != nullptr;
       scn = elf_nextscn(handle(), scn)) {
    ElfSection section{.handle = scn};
    if (gelf_getshdr(scn, &section.header) == nullptr) continue;
    if (const char* name = elf_strptr(handle(), names, section.header.sh_name)) section.name = name;
    sections_.push_back(section);
  }
}

bool ElfFile::is_program() const {
  const ElfSection* dynamic = section(".dynamic");
  Elf_Data* data = dynamic == nullptr ? nullptr : dynamic->data();
  bool has_soname = false;
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(data, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
    if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) return true;
    has_soname |= entry.d_tag == DT_SONAME;
  }
  // .interp alone does not prove a program, because libc has one too.
  return is_fixed_ || (section(".interp") != nullptr && !has_soname);
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(handle(), &id);
  return size > 0 ? to_hex({static_cast<const uint8_t*>(id), static_cast<size_t>(size)}) : "";
}

const ElfSection* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

const ElfFile::Segment* ElfFile::segment_at(LinkAddress address) const {
  for (const Segment& segment : segments_) {
    if (address - segment.start < segment.size) return &segment;
  }
  return nullptr;
}

std::optional<LinkAddress> ElfFile::link_address(FileOffset offset) const {
  for (const Segment& segment : segments_) {
    if (offset - segment.offset < segment.size) return segment.start + (offset - segment.offset);
  }
  return std::nullopt;
}

std::optional<FileOffset> ElfFile::file_offset(LinkAddress address) const {
  const Segment* segment = segment_at(address);
  if (segment == nullptr) return std::nullopt;
  return segment->offset + (address - segment->start);
}

Bytes ElfFile::bytes_from(LinkAddress address) const {
  const Segment* segment = segment_at(address);
  if (segment == nullptr) return {};
  return bytes_.subspan(segment->offset.value, segment->size).subspan(address - segment->start);
}

Bytes ElfFile::bytes_between(LinkAddress start, LinkAddress end) const {
  const Bytes rest = bytes_from(start);
  return rest.first(end < start ? 0 : std::min(rest.size(), end - start));
}

std::pair<LinkAddress, LinkAddress> ElfFile::region_around(LinkAddress address) const {
  const Segment* segment = segment_at(address);
  if (segment == nullptr) return {address, address + 1};
  std::pair region{segment->start, segment->start + segment->size};
  for (const ElfSection& section : sections_) {
    if (!section.is_code()) continue;
    for (const LinkAddress bound : {section.start(), section.end()}) {
      if (bound <= address) region.first = std::max(region.first, bound);
      if (bound > address) region.second = std::min(region.second, bound);
    }
  }
  return region;
}

}  // namespace pt2calls
