#include "sideband/address_space.h"

#include <algorithm>
#include <map>

namespace pt2calls {

const Mapping* AddressSpace::first_ending_after(Address address) const {
  return address == Address::max() ? nullptr : mappings_.first_from(address.value + 1);
}

std::vector<Mapping> AddressSpace::overlapping(const Mapping& mapping) const {
  std::vector<Mapping> found;
  if (mapping.end <= mapping.start) return found;
  for (const Mapping* old = first_ending_after(mapping.start);
       old != nullptr && old->start < mapping.end; old = first_ending_after(old->end))
    found.push_back(*old);
  return found;
}

void AddressSpace::map(const Mapping& mapping) {
  if (mapping.end <= mapping.start) return;
  for (const Mapping& old : overlapping(mapping)) {
    if (old.start < mapping.start) {
      Mapping before = old;
      before.end = mapping.start;
      mappings_.put(before);
    }
    if (old.end > mapping.end) {
      Mapping after = old;
      after.offset = old.offset_of(mapping.end);
      after.start = mapping.end;
      mappings_.put(after);
    } else if (old.end < mapping.end) {
      mappings_.erase(old.end.value);
    }
  }
  mappings_.put(mapping);
}

bool AddressSpace::conflicts_with(const Mapping& mapping) const {
  return std::ranges::any_of(overlapping(mapping), [&](const Mapping& old) {
    return old.module != mapping.module || old.offset_of(mapping.start) != mapping.offset;
  });
}

bool AddressSpace::has_writable_code_in(const Mapping& mapping) const {
  return std::ranges::any_of(overlapping(mapping), &Mapping::is_writable);
}

std::optional<CodeVersionId> AddressSpace::version_of(ModuleId module) const {
  const ModuleVersion* found = versions_.first_from(index_of(module));
  if (found == nullptr || found->module != module) return std::nullopt;
  return found->version;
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
  mappings_.visit_in_order([&](const Mapping& mapping) {
    if (mapping.module == module && offset - mapping.offset < mapping.end - mapping.start)
      found.push_back(&mapping);
  });
  return found;
}

std::vector<Mapping> AddressSpace::mappings() const {
  std::vector<Mapping> all;
  mappings_.visit_in_order([&](const Mapping& mapping) { all.push_back(mapping); });
  return all;
}

bool AddressSpace::may_hold(ModuleId module) const {
  return version_of(module) || !generated_.empty() ||
         std::ranges::count(mappings(), module, &Mapping::module) > 0;
}

bool AddressSpace::maps_a_file_twice() const {
  std::map<ModuleId, uint64_t> biases;
  return std::ranges::any_of(mappings(), [&](const Mapping& mapping) {
    const uint64_t bias = mapping.start.value - mapping.offset.value;
    return biases.try_emplace(mapping.module, bias).first->second != bias;
  });
}

const Mapping* AddressSpace::find(Address address) const {
  const Mapping* found = first_ending_after(address);
  const Mapping* mapped = found != nullptr && found->start <= address ? found : nullptr;
  if (mapped != nullptr && !mapped->is_anonymous) return mapped;
  for (const GeneratedCode::View& view : generated_) {
    if (const Mapping* load = view.find(address)) return load;
  }
  return mapped;
}

}  // namespace pt2calls
