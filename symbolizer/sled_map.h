#pragma once

#include <array>
#include <vector>

#include "symbolizer/file_finder.h"

namespace pt2calls {

// As numbered in xray_instr_map.
enum class SledKind : uint8_t {
  kEntry,
  kExit,
  kTail,
  kEntryWithArgument,
  kCustomEvent,
  kTypedEvent
};

// A few bytes that XRay's runtime can patch to call its logger.
struct Sled {
  LinkAddress address;
  uint32_t function = 0;  // XRay's id within the file, from 1.
  SledKind kind = SledKind::kEntry;
  uint8_t patch_size = 0;  // Zero if the file does not say where its trampolines are.
  std::array<uint8_t, 11> patch_bytes{};

  [[nodiscard]] bool is_event() const { return kind >= SledKind::kCustomEvent; }
  [[nodiscard]] Bytes patch() const { return Bytes(patch_bytes).first(patch_size); }
  [[nodiscard]] uint8_t first_patched_size() const { return is_event() ? 2 : 6; }
};

// A file's xray_instr_map; empty if it was not built for XRay.
class SledMap {
 public:
  explicit SledMap(const FoundFile& file);

  [[nodiscard]] bool empty() const { return sleds_.empty(); }
  [[nodiscard]] bool can_be_patched() const { return can_be_patched_; }
  // The address of each function, from id 1. A linker that folds code can give one several ids.
  [[nodiscard]] const std::vector<LinkAddress>& functions() const { return functions_; }

  [[nodiscard]] const Sled* sled_at(LinkAddress address) const;
  [[nodiscard]] LinkAddress next_sled_from(LinkAddress address) const;
  // The second instruction of a patch, if that is what lies at `address`; otherwise empty.
  [[nodiscard]] Bytes patch_from_within(LinkAddress address) const;

 private:
  void read_entries(const ElfSection& section, Bytes entries);
  void work_out_patches(const FoundFile& file);

  std::vector<Sled> sleds_;  // By address.
  std::vector<LinkAddress> functions_;
  bool can_be_patched_ = false;
};

bool is_trampoline(std::string_view name);

}  // namespace pt2calls
