#pragma once

#include "decoder/decoder.h"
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
  [[nodiscard]] bool is_probe() const {
    const Probe* probe = image->probe_from(address);
    return probe != nullptr && probe->address == address;
  }
  // Sleds are marked even if they are not reported, because they may be patched.
  [[nodiscard]] bool is_marked(Marks reported) const {
    return reported.instructions || sled() != nullptr || (reported.probes && is_probe());
  }
  [[nodiscard]] LinkAddress next_mark(Marks reported) const {
    if (reported.instructions) return address + 1;
    const Probe* probe = reported.probes ? image->probe_from(address + 1) : nullptr;
    return std::min(image->sleds().next_sled_after(address),
                    probe == nullptr ? LinkAddress::max() : probe->address);
  }
  [[nodiscard]] bool is_patched(const AddressSpace& space, const PatchedSleds& patched) const {
    const Sled* here = sled();
    const std::optional<CodeVersionId> version =
        here == nullptr ? std::nullopt : space.version_of(image->module());
    return version && patched.contains(*version, *here);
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
