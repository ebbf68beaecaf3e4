#include "sideband/generated_code.h"

#include <algorithm>

namespace pt2calls {

bool GeneratedCode::add(const Mapping& load) {
  const auto overlaps = [&](uint32_t other) {
    return loads_[other].start < load.end && load.start < loads_[other].end;
  };
  bool replaces = false;
  for (uint64_t page = load.start.value >> kPageBits;
       load.start < load.end && page <= (load.end.value - 1) >> kPageBits; ++page) {
    std::vector<uint32_t>& loads = loads_on_page_[page];
    replaces = replaces || std::any_of(loads.rbegin(), loads.rend(), overlaps);
    loads.push_back(static_cast<uint32_t>(loads_.size()));
  }
  loads_.push_back(load);
  return replaces;
}

const Mapping* GeneratedCode::View::find(Address address) const {
  const auto page = code->loads_on_page_.find(address.value >> kPageBits);
  if (page == code->loads_on_page_.end()) return nullptr;
  const std::vector<uint32_t>& on_page = page->second;
  const auto holds_it = [&](uint32_t load) {
    return code->loads_[load].start <= address && address < code->loads_[load].end;
  };
  const auto later = std::ranges::lower_bound(on_page, loads);
  const auto past = std::find_if(std::make_reverse_iterator(later), on_page.rend(), holds_it);
  if (past != on_page.rend()) return &code->loads_[*past];
  const auto next = std::find_if(later, on_page.end(), holds_it);
  return next == on_page.end() ? nullptr : &code->loads_[*next];
}

}  // namespace pt2calls
