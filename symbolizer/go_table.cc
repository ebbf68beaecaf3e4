#include "symbolizer/go_table.h"

#include <algorithm>
#include <ranges>

#include "base/byte_reader.h"

namespace pt2calls {
namespace {

constexpr size_t kNameField = 1;
constexpr size_t kFileTableField = 5;
constexpr size_t kLineTableField = 6;
constexpr size_t kUnitField = 8;
// An entry has the function's offset in the code, and that of its fields.
constexpr size_t kEntrySize = 8;

std::string_view string_at(Bytes strings, uint64_t offset) {
  ByteReader reader(strings, offset);
  return reader.padded_string(reader.remaining());
}

}  // namespace

GoTable::GoTable(const ElfFile& file) {
  if (file.section(".go.buildinfo") == nullptr && file.section(".gopclntab") == nullptr) return;
  // A C linker merges the table into another section, so it is found by its first bytes.
  constexpr std::string_view kMagicAfterVersion{"\xff\xff\xff\0\0\1", 6};
  for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
    const ElfSection* section = file.section(name);
    if (section == nullptr) continue;
    const Bytes bytes = file.bytes_between(section->start(), section->end());
    for (size_t at = 0; (at = as_text(bytes).find(kMagicAfterVersion, at + 1)) < bytes.size();) {
      if (read_header(bytes.subspan(at - 1), file)) return;
    }
  }
}

bool GoTable::read_header(Bytes table, const ElfFile& file) try {
  ByteReader header(table);
  const Bytes magic = header.bytes(8);
  if ((magic[0] != 0xf0 && magic[0] != 0xf1) || magic[7] != file.pointer_size()) return false;
  const auto word = [&] {
    return file.pointer_size() == 8 ? header.read<uint64_t>() : header.read<uint32_t>();
  };
  const uint64_t count = word();
  word();  // The number of files.
  text_ = {word()};
  // Later Go versions leave this field zero in the file.
  if (const ElfSection* text = file.section(".text"); text != nullptr && text_ == LinkAddress{})
    text_ = text->start();
  for (Bytes* part : {&names_, &units_, &files_, &values_, &functions_}) {
    ByteReader reader(table, word());
    *part = reader.bytes(reader.remaining());
  }
  if (count >= functions_.size() / kEntrySize) return false;
  count_ = count;
  return true;
} catch (const ShortData&) {
  return false;
}

LinkAddress GoTable::start_of(uint64_t index) const {
  return text_ + read_at<uint32_t>(functions_, index * kEntrySize);
}

uint32_t GoTable::field_of(uint64_t index, size_t field) const {
  const uint64_t fields = read_at<uint32_t>(functions_, (index * kEntrySize) + sizeof(uint32_t));
  return read_at<uint32_t>(functions_, fields + (field * sizeof(uint32_t)));
}

bool GoTable::holds(LinkAddress address) const {
  return count_ > 0 && start_of(0) <= address && address < start_of(count_);
}

std::vector<Symbol> GoTable::symbols() const {
  std::vector<Symbol> symbols;
  try {
    for (uint64_t index = 0; index < count_; ++index) {
      const std::string_view name = string_at(names_, field_of(index, kNameField));
      if (!name.empty() && start_of(index) < start_of(index + 1))
        symbols.push_back({start_of(index), start_of(index + 1) - start_of(index), name});
    }
  } catch (const ShortData&) {
    return symbols;  // Those before the damage.
  }
  return symbols;
}

// A table is a list of changes to the value, each with the number of bytes for which it holds.
std::optional<uint32_t> GoTable::value_at(uint32_t table, uint64_t offset) const {
  if (table == 0) return std::nullopt;
  ByteReader changes(values_, table);
  uint64_t value = -1;
  for (uint64_t end = 0; end <= offset; end += changes.uleb128()) {
    const uint64_t zigzag = changes.uleb128();
    if (zigzag == 0 && end > 0) return std::nullopt;
    value += (zigzag >> 1) ^ -(zigzag & 1);
  }
  return static_cast<uint32_t>(value);
}

std::optional<SourceLine> GoTable::line_at(LinkAddress address) const try {
  if (!holds(address)) return std::nullopt;
  const auto indexes = std::views::iota(uint32_t{1}, static_cast<uint32_t>(count_));
  const uint64_t index =
      std::ranges::upper_bound(indexes, address, {}, [&](uint32_t at) { return start_of(at); }) -
      indexes.begin();
  const auto file = value_at(field_of(index, kFileTableField), address - start_of(index));
  const auto line = value_at(field_of(index, kLineTableField), address - start_of(index));
  if (!file || !line) return std::nullopt;
  const uint64_t place = (uint64_t{field_of(index, kUnitField)} + *file) * sizeof(uint32_t);
  return SourceLine{std::string(string_at(files_, read_at<uint32_t>(units_, place))), *line};
} catch (const ShortData&) {
  return std::nullopt;
}

}  // namespace pt2calls
