#include "symbolizer/symbolizer.h"

#include <algorithm>
#include <utility>

#include "symbolizer/library_functions.h"
#include "symbolizer/roles.h"

namespace pt2calls {

Symbolizer::Symbolizer(const std::vector<Module>& modules, SearchPlan plan)
    : plan_(std::move(plan)), slots_(modules.size() + 1) {
  for (const Module& module : modules) tables_.modules.add(module);
  unmapped_ = tables_.modules.add({.path = "[unknown]", .name = "[unknown]"});
  tables_.has_address_filter = !plan_.filter.empty();
}

// The kernel and its modules share one image.
ModuleId Symbolizer::owner_of(ModuleId module) const {
  return plan_.kernel && plan_.kernel->includes(module) ? plan_.kernel->module : module;
}

Image& Symbolizer::image(ModuleId module, const std::function<FoundFile()>& find) {
  Slot& slot = slots_[index_of(module)];
  std::call_once(slot.once, [&] {
    slot.image = std::make_unique<Image>(module, find(), plan_.filter, tables_);
  });
  return *slot.image;
}

Image& Symbolizer::image(ModuleId module) {
  module = owner_of(module);
  return image(module,
               [this, module] { return find_file(module, tables_.modules[module], plan_); });
}

std::optional<CodeState> Symbolizer::state() {
  if (tables_.inlined_calls.size() > 0) return std::nullopt;
  CodeState state;
  for (uint32_t id = 0; id < tables_.functions.size(); ++id)
    state.functions.push_back(tables_.functions[FunctionId{id}]);
  for (uint32_t id = 0; id < tables_.sites.size(); ++id)
    state.sites.push_back(tables_.sites[SiteId{id}]);
  for (const Slot& slot : slots_) {
    if (slot.image) state.images.push_back(slot.image->state());
  }
  return state;
}

bool Symbolizer::restore(CodeState state) {
  if (tables_.functions.size() > 0) return false;
  std::vector<FoundFile> files;
  for (const ImageState& saved : state.images) {
    const Image* const opened = image_if_opened(saved.module);
    files.push_back(opened != nullptr
                        ? FoundFile{}
                        : find_file(saved.module, tables_.modules[saved.module], plan_));
    const FoundFile& file = opened != nullptr ? opened->file() : files.back();
    if (identity_of(file, file.trust) != saved.identity) return false;
  }
  for (Function& function : state.functions) tables_.functions.add(std::move(function));
  PerId<ModuleId, std::vector<SiteId>> sites;
  for (const Site& site : state.sites)
    sites[owner_of(tables_.functions[site.function].module)].push_back(tables_.sites.add(site));
  for (auto file = files.begin(); const ImageState& saved : state.images) {
    image(saved.module, [&] { return std::move(*file); }).restore(saved, sites[saved.module]);
    ++file;
  }
  return true;
}

void Symbolizer::refuse_overwritten_files() const {
  for (const Slot& slot : slots_) {
    if (slot.image) slot.image->refuse_if_overwritten();
  }
}

Image& Symbolizer::image_of(SiteId site) {
  return image(tables_.functions[tables_.sites[site].function].module);
}

std::optional<SourceLine> Symbolizer::source_of(FunctionId id) {
  const Function& function = tables_.functions[id];
  Image& file = image(function.module);
  if (function.is_inlined)
    return file.source_map().with_inlined_calls(
        [&](InlinedCalls& calls) { return calls.declaration_of(id); });
  return file.source_at(function.entry, LineTable::Row::kFirst);
}

std::optional<SourceLine> Symbolizer::source_at(SiteId site) {
  Image& file = image_of(site);
  if (!tables_.functions[tables_.sites[site].function].is_inlined)
    return file.source_at(tables_.sites[site].address, LineTable::Row::kLast);
  return file.source_map().with_inlined_calls(
      [&](InlinedCalls& calls) { return calls.line_of_call(calls.call_with_site(site)); });
}

InlinedCallId Symbolizer::inlined_call_at(SiteId site) {
  Image& file = image_of(site);
  if (!tables_.functions[tables_.sites[site].function].is_inlined)
    return file.inlined_stretch_at(tables_.sites[site].address).call;
  return file.source_map().with_inlined_calls(
      [&](InlinedCalls& calls) { return calls.call_with_site(site); });
}

std::vector<FunctionId> Symbolizer::functions_inlined_in(FunctionId id) {
  const Function& function = tables_.functions[id];
  return image(function.module).source_map().with_inlined_calls([&](InlinedCalls& calls) {
    return calls.functions_inlined_around(function.entry);
  });
}

std::vector<SourceFrame> Symbolizer::frames_at(FunctionId function, LinkAddress address) {
  Image& file = image(tables_.functions[function].module);
  std::vector<SourceFrame> frames{{function, file.source_at(address, LineTable::Row::kLast)}};
  for (InlinedCallId id = file.inlined_stretch_at(address).call; id != kNotInlined;
       id = tables_.inlined_calls[id].caller) {
    frames.back().function = tables_.inlined_calls[id].function;
    frames.push_back({function, source_at(tables_.inlined_calls[id].site)});
  }
  return frames;
}

SiteId Symbolizer::trigger_site() { return unmapped().site_at(LinkAddress::max()); }

const std::string& Symbolizer::probe_at(SiteId site) {
  static const std::string kTriggerName = "pt2calls:trigger";
  const Probe* const probe = image_of(site).probe_from(tables_.sites[site].address);
  return probe == nullptr ? kTriggerName : probe->name;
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

bool Symbolizer::is_rseq_abort(SiteId site) {
  // The kernel checks that this signature precedes an abort handler. glibc and tcmalloc both use
  // it.
  constexpr std::string_view kSignature = "\x53\x30\x05\x53";
  return as_text(image_of(site).code_from(tables_.sites[site].address - kSignature.size()))
      .starts_with(kSignature);
}

FunctionId Symbolizer::stand_in_for(FunctionId stub) {
  return image(tables_.functions[stub].module).stand_in_for(stub);
}

std::optional<FunctionId> Symbolizer::untraced_callee_before(SiteId site) {
  Image& image = image_of(site);
  const std::optional<LinkAddress> address = image.call_before(tables_.sites[site].address);
  if (!address) return std::nullopt;
  const SweptInstruction call = image.instruction_at(*address);
  if (call.flow != Flow::kCall) return std::nullopt;
  const FunctionId callee = tables_.sites[image.site_at(call.target())].function;
  if (tables_.functions[callee].role == Role::kPltStub) return stand_in_for(callee);
  return tables_.functions[callee].is_traced ? std::nullopt : std::optional(callee);
}

Departure Symbolizer::departure_of(FunctionId function) {
  const Departure departure = departure_by_name(tables_.functions[function]);
  // An unwinder calls libc. If that is traced, more is to come before the thrower's frames end.
  const bool traces_libc = std::ranges::any_of(plan_.filter.in_files, [&](const auto& range) {
    return is_part_of_libc(tables_.modules[range.module]);
  });
  return departure == Departure::kThrows && traces_libc ? Departure::kUnknown : departure;
}

Unwinding Symbolizer::unwinding_around(FunctionId function) {
  std::call_once(has_unwinding_, [this] {
    for (uint32_t id = 0; id < index_of(unmapped_); ++id) {
      if (is_part_of_libc(tables_.modules[ModuleId{id}])) continue;
      const Unwinding ways = image(ModuleId{id}).unwinding();
      unwinding_outside_libc_.by_exception |= ways.by_exception;
      unwinding_outside_libc_.by_longjmp |= ways.by_longjmp;
    }
  });
  const Unwinding own = image(tables_.functions[function].module).unwinding();
  return {own.by_exception || unwinding_outside_libc_.by_exception,
          own.by_longjmp || unwinding_outside_libc_.by_longjmp};
}

bool Symbolizer::leads_to_libc(FunctionId stub) {
  const std::string_view name = tables_.functions[stub].name;
  if (tables_.functions[stub].role != Role::kPltStub || !name.starts_with("__")) return false;
  for (uint32_t id = 0; id < index_of(unmapped_); ++id) {
    if (is_part_of_libc(tables_.modules[ModuleId{id}]) &&
        image(ModuleId{id}).exports(name.substr(0, name.rfind('@'))))
      return true;
  }
  return false;
}

bool Symbolizer::may_switch_stacks(FunctionId id) {
  const Function& function = tables_.functions[id];
  return image(function.module).may_switch_stacks(function.entry);
}

std::optional<uint32_t> Symbolizer::frames_between(FunctionId caller, FunctionId callee,
                                                   Ways ways) {
  const Function& from = tables_.functions[caller];
  const Function& to = tables_.functions[callee];
  const ElfFile* const callees_file = image(to.module).file().elf.get();
  if (callees_file != nullptr && to.entry == callees_file->entry()) return std::nullopt;
  if (from.role == Role::kMissing) return 0;
  return image(from.module)
      .frames_between(
          from.entry,
          &image(from.module) == &image(to.module) ? std::optional(to.entry) : std::nullopt, ways);
}

}  // namespace pt2calls
