#pragma once

#include "sideband/address_space.h"
#include "symbolizer/instruction.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

// An address in the terms of the file that was mapped there.
struct Location {
  Image* image = nullptr;
  LinkAddress address;

  [[nodiscard]] SiteId site() const { return image->site_at(address); }
  [[nodiscard]] Bytes code() const { return image->code_from(address); }

  [[nodiscard]] bool is_too_new() const { return is_too_new_for_libipt(code(), image->width()); }

  friend Location operator+(Location from, uint64_t step) {
    return {from.image, from.address + step};
  }
  friend bool operator==(const Location&, const Location&) = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Location location) {
    return Hash::combine(std::move(hash), location.image, location.address);
  }
};

// The site of `last`, if it is a backward branch to `next`.
inline SiteId loop_branch(Location last, Location next) {
  return next.address <= last.address ? last.site() : kNoSite;
}

inline Location locate(Address address, const AddressSpace& space, Symbolizer& symbolizer) {
  if (const std::optional<KernelCode>& kernel = symbolizer.plan().kernel;
      kernel && is_in_kernel(address))
    return {&symbolizer.image(kernel->module), LinkAddress{address.value}};
  if (const Mapping* mapping = space.find(address)) {
    Image& image = symbolizer.image(mapping->module);
    if (const auto linked = image.link_address(mapping->offset_of(address)))
      return {&image, *linked};
  }
  return {&symbolizer.unmapped(), LinkAddress{address.value}};
}

inline Location locate(SiteId site, Symbolizer& symbolizer) {
  return {&symbolizer.image_of(site), symbolizer.tables().sites[site].address};
}

}  // namespace pt2calls
