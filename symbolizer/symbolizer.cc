#include "symbolizer/symbolizer.h"

#include <utility>

#include "symbolizer/roles.h"

namespace pt2calls {

Symbolizer::Symbolizer(const std::vector<Module>& modules, SearchPlan plan)
    : plan_(std::move(plan)), slots_(modules.size() + 1) {
  for (const Module& module : modules) tables_.modules.add(module);
  unmapped_ = tables_.modules.add({.path = "[unknown]", .name = "[unknown]"});
}

Image& Symbolizer::image(ModuleId module) {
  Slot& slot = slots_[index_of(module)];
  std::call_once(slot.once, [&] {
    slot.image =
        std::make_unique<Image>(module, find_file(module, tables_.modules[module], plan_), tables_);
  });
  return *slot.image;
}

Image& Symbolizer::image_of(SiteId site) {
  return image(tables_.functions[tables_.sites[site].function].module);
}

bool Symbolizer::is_landing_pad(SiteId site) {
  return image_of(site).is_landing_pad(tables_.sites[site].address);
}

std::optional<SiteId> Symbolizer::landing_pad_for(SiteId site) {
  Image& image = image_of(site);
  const std::optional<LinkAddress> pad = image.landing_pad_for(tables_.sites[site].address);
  if (!pad) return std::nullopt;
  return image.site_at(*pad);
}

std::optional<SiteId> Symbolizer::call_before(SiteId site) {
  Image& image = image_of(site);
  const std::optional<LinkAddress> call = image.call_before(tables_.sites[site].address);
  if (!call) return std::nullopt;
  return image.site_at(*call);
}

bool Symbolizer::starts_new_stack(SiteId site) {
  return pt2calls::starts_new_stack(image_of(site).code_from(tables_.sites[site].address));
}

}  // namespace pt2calls
