#include "sideband/address_space.h"

#include <algorithm>

namespace pt2calls {

auto AddressSpace::overlapping(Address start, Address end) const -> std::pair<Iterator, Iterator> {
  return {std::ranges::upper_bound(mappings_, start, {}, &Mapping::end),
          std::ranges::lower_bound(mappings_, end, {}, &Mapping::start)};
}

void AddressSpace::map(const Mapping& mapping) {
  if (mapping.end <= mapping.start) return;
  const auto [first, last] = overlapping(mapping.start, mapping.end);
  std::vector<Mapping> replacement;
  if (first != last && first->start < mapping.start) {
    replacement.emplace_back(*first).end = mapping.start;
  }
  replacement.push_back(mapping);
  if (first != last && std::prev(last)->end > mapping.end) {
    Mapping& rest = replacement.emplace_back(*std::prev(last));
    rest.offset = rest.offset_of(mapping.end);
    rest.start = mapping.end;
  }
  mappings_.insert(mappings_.erase(first, last), replacement.begin(), replacement.end());
}

bool AddressSpace::conflicts_with(const Mapping& mapping) const {
  if (mapping.end <= mapping.start) return false;
  const auto [first, last] = overlapping(mapping.start, mapping.end);
  return std::any_of(first, last, [&](const Mapping& old) {
    return old.module != mapping.module || old.offset_of(mapping.start) != mapping.offset;
  });
}

bool AddressSpace::has_writable_code_in(const Mapping& mapping) const {
  if (mapping.end <= mapping.start) return false;
  const auto [first, last] = overlapping(mapping.start, mapping.end);
  return std::any_of(first, last, [](const Mapping& old) { return old.is_writable; });
}

std::optional<CodeVersionId> AddressSpace::version_of(ModuleId module) const {
  const auto found = versions_.find(module);
  return found == versions_.end() ? std::nullopt : std::optional(found->second);
}

void AddressSpace::show(const GeneratedCode::View& view) {
  std::erase_if(generated_, [&](const GeneratedCode::View& old) { return old.code == view.code; });
  generated_.insert(generated_.begin(), view);
}

bool AddressSpace::shows(const GeneratedCode& code) const {
  return std::ranges::any_of(
      generated_, [&](const GeneratedCode::View& view) { return view.code.get() == &code; });
}

std::vector<const Mapping*> AddressSpace::mappings_of(ModuleId module, FileOffset offset) const {
  std::vector<const Mapping*> found;
  for (const Mapping& mapping : mappings_) {
    if (mapping.module == module && offset - mapping.offset < mapping.end - mapping.start)
      found.push_back(&mapping);
  }
  return found;
}

bool AddressSpace::maps_a_file_twice() const {
  std::map<ModuleId, uint64_t> biases;
  return std::ranges::any_of(mappings_, [&](const Mapping& mapping) {
    const uint64_t bias = mapping.start.value - mapping.offset.value;
    return biases.try_emplace(mapping.module, bias).first->second != bias;
  });
}

const Mapping* AddressSpace::find(Address address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  const Mapping* mapped = found != mappings_.end() && found->start <= address ? &*found : nullptr;
  if (mapped != nullptr && !mapped->is_anonymous) return mapped;
  for (const GeneratedCode::View& view : generated_) {
    if (const Mapping* load = view.find(address)) return load;
  }
  return mapped;
}

}  // namespace pt2calls
