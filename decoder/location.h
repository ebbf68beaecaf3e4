#pragma once

#include "sideband/address_space.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

// An address in the terms of the file that was mapped there.
struct Location {
  Image* image = nullptr;
  LinkAddress address;

  [[nodiscard]] SiteId site() const { return image->site_at(address); }
  [[nodiscard]] Bytes code() const { return image->code_from(address); }
  [[nodiscard]] const Sled* sled() const { return image->sleds().sled_at(address); }
  [[nodiscard]] bool is_patched(const AddressSpace& space, const PatchedSleds& patched) const {
    const Sled* here = sled();
    const std::optional<EditionId> edition =
        here == nullptr ? std::nullopt : space.edition_of(image->module());
    return edition && patched.contains(*edition, *here);
  }
  friend bool operator==(const Location&, const Location&) = default;
};

inline Location locate(Address address, const AddressSpace& space, Symbolizer& symbolizer) {
  if (const Mapping* mapping = space.find(address)) {
    Image& image = symbolizer.image(mapping->module);
    if (const auto linked = image.link_address(mapping->offset_of(address)))
      return {&image, *linked};
  }
  return {&symbolizer.unmapped(), LinkAddress{address.value}};
}

}  // namespace pt2calls
