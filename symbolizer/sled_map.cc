#include "symbolizer/sled_map.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "symbolizer/symbols.h"

namespace pt2calls {
namespace {

// By SledKind.
constexpr std::array<std::string_view, 6> kTrampolines{
    "__xray_FunctionEntry",  "__xray_FunctionExit", "__xray_FunctionTailExit",
    "__xray_ArgLoggerEntry", "__xray_CustomEvent",  "__xray_TypedEvent"};

struct MapEntry {
  uint64_t sled = 0;
  uint64_t function = 0;
  SledKind kind = SledKind::kEntry;
  uint8_t is_always_instrumented = 0;
  uint8_t version = 0;  // From 2, each address is relative to its own field.
  std::array<uint8_t, 13> padding{};
};

}  // namespace

bool is_trampoline(std::string_view name) { return std::ranges::count(kTrampolines, name) > 0; }

SledMap::SledMap(const FoundFile& file) {
  const ElfSection* section = file.elf ? file.elf->section("xray_instr_map") : nullptr;
  if (section == nullptr) return;
  read_entries(*section, file.elf->bytes_between(section->start(), section->end()));
  work_out_patches(file);
}

void SledMap::read_entries(const ElfSection& section, Bytes entries) {
  for (ByteReader reader(entries); reader.remaining() >= sizeof(MapEntry);) {
    const LinkAddress here = section.start() + reader.position();
    const auto entry = reader.read<MapEntry>();
    const bool is_relative = entry.version >= 2;
    const LinkAddress function =
        is_relative ? here + 8 + entry.function : LinkAddress{entry.function};
    if (functions_.empty() || functions_.back() != function) functions_.push_back(function);
    if (index_of(entry.kind) >= kTrampolines.size()) continue;
    sleds_.push_back({is_relative ? here + entry.sled : LinkAddress{entry.sled},
                      static_cast<uint32_t>(functions_.size()), entry.kind});
  }
  std::ranges::stable_sort(sleds_, {}, &Sled::address);
  const auto folded = std::ranges::unique(sleds_, {}, &Sled::address);
  sleds_.erase(folded.begin(), folded.end());
}

void SledMap::work_out_patches(const FoundFile& file) {
  std::array<std::optional<LinkAddress>, kTrampolines.size()> trampolines;
  for (const Symbol& symbol : read_symbols(*file.elf, file.debug_elf.get())) {
    const auto* const found = std::ranges::find(kTrampolines, symbol.name);
    if (found != kTrampolines.end()) trampolines[found - kTrampolines.begin()] = symbol.address;
  }
  can_be_patched_ = trampolines.front().has_value();
  for (Sled& sled : sleds_) {
    const std::optional<LinkAddress> trampoline = trampolines[index_of(sled.kind)];
    if (!trampoline) continue;
    // An event's jump over its call becomes a no-op. The others become `mov $id, %r10d` and a call
    // or, for an exit, a jump. No branch depends on the id.
    std::string bytes = "\x66\x90";
    if (!sled.is_event()) {
      const auto distance =
          static_cast<int32_t>(*trampoline - (sled.address + sled.patch_bytes.size()));
      bytes = "\x41\xba" + std::string(raw_bytes(sled.function)) +
              (sled.kind == SledKind::kExit ? "\xe9" : "\xe8") + std::string(raw_bytes(distance));
    }
    std::ranges::copy(as_bytes(bytes), sled.patch_bytes.begin());
    sled.patch_size = static_cast<uint8_t>(bytes.size());
  }
}

const Sled* SledMap::sled_at(LinkAddress address) const {
  const auto found = std::ranges::lower_bound(sleds_, address, {}, &Sled::address);
  return found != sleds_.end() && found->address == address ? &*found : nullptr;
}

LinkAddress SledMap::next_sled_from(LinkAddress address) const {
  const auto found = std::ranges::lower_bound(sleds_, address, {}, &Sled::address);
  return found == sleds_.end() ? LinkAddress::max() : found->address;
}

Bytes SledMap::patch_from_within(LinkAddress address) const {
  const auto after = std::ranges::lower_bound(sleds_, address, {}, &Sled::address);
  if (after == sleds_.begin()) return {};
  const Sled& sled = *std::prev(after);
  return address - sled.address == sled.first_patched_size() &&
                 sled.patch_size > sled.first_patched_size()
             ? sled.patch().subspan(sled.first_patched_size())
             : Bytes{};
}

}  // namespace pt2calls
