#include "symbolizer/unwind_table.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include <algorithm>

#include "symbolizer/encoded_reader.h"

namespace pt2calls {
namespace {

// What a CIE says about the FDEs that use it.
struct EntryFormat {
  uint8_t address_encoding = DW_EH_PE_absptr;
  uint8_t table_encoding = DW_EH_PE_omit;
  bool is_signal_frame = false;
};

EntryFormat read_format(const Dwarf_CIE& cie, size_t pointer_size) {
  EntryFormat format;
  EncodedReader data({cie.augmentation_data, cie.augmentation_data_size}, {}, pointer_size);
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter == 'R') format.address_encoding = data.read<uint8_t>();
    if (letter == 'L') format.table_encoding = data.read<uint8_t>();
    if (letter == 'P') data.number(data.read<uint8_t>());
    if (letter == 'S') format.is_signal_frame = true;
  }
  return format;
}

UnwindEntry read_entry(EncodedReader fields, const EntryFormat& format) {
  UnwindEntry entry{.start = fields.pointer(format.address_encoding)};
  entry.end = entry.start + fields.number(format.address_encoding);
  // The entry of the code that ends a signal handler starts a byte early, for unwinders.
  if (format.is_signal_frame) entry.start = entry.start + 1;
  if (format.table_encoding != DW_EH_PE_omit && fields.uleb128() > 0) {
    entry.exception_table = fields.pointer(format.table_encoding);
  }
  return entry;
}

std::vector<UnwindEntry> read_entries(const ElfFile& file) {
  const ElfSection* section = file.section(".eh_frame");
  Elf_Data* data = section == nullptr ? nullptr : section->data();
  if (data == nullptr) return {};
  std::vector<UnwindEntry> entries;
  absl::flat_hash_map<Dwarf_Off, EntryFormat> formats;
  Dwarf_CFI_Entry raw;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_next_cfi(file.bytes().data(), data, true, offset, &next, &raw) == 0; offset = next) {
    try {
      if (dwarf_cfi_cie_p(&raw)) {
        formats[offset] = read_format(raw.cie, file.pointer_size());
        continue;
      }
      const LinkAddress address =
          section->start() + (raw.fde.start - static_cast<const uint8_t*>(data->d_buf));
      UnwindEntry entry = read_entry({{raw.fde.start, raw.fde.end}, address, file.pointer_size()},
                                     formats[raw.fde.CIE_pointer]);
      if (!entries.empty()) entry.previous = entries.back().start;
      if (entry.start < entry.end) entries.push_back(entry);
    } catch (const ShortData&) {
      continue;  // The other entries are still good.
    }
  }
  std::ranges::stable_sort(entries, {}, &UnwindEntry::start);
  return entries;
}

}  // namespace

UnwindTable::UnwindTable(const ElfFile& file)
    : file_(file),
      entries_(read_entries(file)),
      frames_(dwarf_getcfi_elf(file.handle()), &dwarf_cfi_end) {}

const UnwindEntry* UnwindTable::entry_at(LinkAddress address) const {
  const auto after = std::ranges::upper_bound(entries_, address, {}, &UnwindEntry::start);
  return after != entries_.begin() && address < std::prev(after)->end ? &*std::prev(after)
                                                                      : nullptr;
}

bool UnwindTable::is_inside_frame(LinkAddress address) const {
  Dwarf_Frame* found = nullptr;
  if (dwarf_cfi_addrframe(frames_.get(), address.value, &found) != 0) return false;
  const std::unique_ptr<Dwarf_Frame, decltype(&free)> frame(found, &free);
  Dwarf_Op* cfa = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame.get(), &cfa, &count) != 0 || count == 0) return false;
  const Dwarf_Word stack_pointer = file_.width() == CodeWidth::k64Bit ? 7 : 4;
  return count != 1 || cfa->atom != DW_OP_bregx || cfa->number != stack_pointer ||
         cfa->number2 != file_.pointer_size();
}

std::set<LinkAddress> UnwindTable::distant_pads() const {
  std::set<LinkAddress> pads;
  for (const UnwindEntry& entry : entries_) {
    const Bytes table =
        entry.exception_table == LinkAddress{} ? Bytes{} : file_.bytes_from(entry.exception_table);
    if (table.empty() || table[0] == DW_EH_PE_omit) continue;
    for (const GuardedRange& range : guarded_ranges(entry)) pads.insert(range.pad);
  }
  return pads;
}

// The table's header is: the base of pads, the type table's offset, then the call-site table.
std::vector<GuardedRange> UnwindTable::guarded_ranges(const UnwindEntry& entry) const {
  if (entry.exception_table == LinkAddress{}) return {};
  std::vector<GuardedRange> ranges;
  try {
    EncodedReader table(file_.bytes_from(entry.exception_table), entry.exception_table,
                        file_.pointer_size());
    const auto base_encoding = table.read<uint8_t>();
    const LinkAddress base =
        base_encoding == DW_EH_PE_omit ? entry.start : table.pointer(base_encoding);
    if (table.read<uint8_t>() != DW_EH_PE_omit) table.uleb128();
    const auto encoding = table.read<uint8_t>();
    EncodedReader sites(table.bytes(table.uleb128()), {}, file_.pointer_size());
    for (LinkAddress last_end = entry.start; sites.remaining() > 0;) {
      const LinkAddress start = entry.start + sites.number(encoding);
      const LinkAddress end = start + sites.number(encoding);
      const uint64_t pad = sites.number(encoding);
      sites.uleb128();  // The action.
      // With a section for each basic block, the table's length includes the headers of later
      // parts. Stop at the first entry that is out of order or out of range.
      if (start < last_end || end > entry.end) break;
      last_end = end;
      if (pad != 0) ranges.push_back({start, end, base + pad});
    }
  } catch (const ShortData&) {
    return ranges;  // Those before the damage.
  }
  return ranges;
}

}  // namespace pt2calls
