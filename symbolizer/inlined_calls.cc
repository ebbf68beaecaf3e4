#include "symbolizer/inlined_calls.h"

#include <dwarf.h>

#include <algorithm>

namespace pt2calls {
namespace {

// Real code stays under a tenth of this. Entries that lie deeper are left out.
constexpr uint32_t kDeepestNesting = 1000;

// A function's entry can lie in a namespace, in a class, or in the function that defines it.
void add_functions_in(Dwarf_Die parent, uint32_t nesting, const DebugInfo& debug_info,
                      std::vector<CodeRange>& functions) {
  if (nesting == kDeepestNesting) return;
  for (Dwarf_Die child : children_of(parent)) {
    switch (dwarf_tag(&child)) {
      case DW_TAG_subprogram:
        std::ranges::copy(debug_info.ranges_of(child), std::back_inserter(functions));
        [[fallthrough]];
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
      case DW_TAG_lexical_block:
        add_functions_in(child, nesting + 1, debug_info, functions);
        break;
      default:
        break;
    }
  }
}

void cover(const CodeRange& range, InlinedCallId call,
           std::map<LinkAddress, InlinedCallId>& calls_from) {
  const InlinedCallId after = std::prev(calls_from.upper_bound(range.end))->second;
  calls_from.erase(calls_from.lower_bound(range.start), calls_from.upper_bound(range.end));
  calls_from[range.start] = call;
  calls_from[range.end] = after;
}

}  // namespace

const std::vector<CodeRange>& InlinedCalls::functions_in(Dwarf_Die unit) {
  const auto [functions, is_new] = functions_by_unit_.try_emplace(unit.addr);
  if (!is_new) return functions->second;
  add_functions_in(debug_info_.contents_of(unit), 0, debug_info_, functions->second);
  std::ranges::stable_sort(functions->second, {}, &CodeRange::start);
  return functions->second;
}

// Offsets in split DWARF start again in each file, so the skeleton's comes first.
std::pair<Dwarf_Off, Dwarf_Off> InlinedCalls::place_of(Dwarf_Die entry) const {
  Dwarf_Die unit = entry;
  dwarf_diecu(&entry, &unit, nullptr, nullptr);
  Dwarf_Die skeleton = debug_info_.skeleton_of(unit);
  return {dwarf_dieoffset(&skeleton), dwarf_dieoffset(&entry)};
}

FunctionId InlinedCalls::function_called_by(Dwarf_Die call) {
  Dwarf_Attribute attribute;
  Dwarf_Die origin = call;
  dwarf_formref_die(dwarf_attr(&call, DW_AT_abstract_origin, &attribute), &origin);
  const auto [by_origin, is_new_origin] = functions_by_origin_.try_emplace(origin.addr);
  if (!is_new_origin) return by_origin->second;

  std::string name = names_.name_of(origin);
  if (name.empty()) name = "(unnamed)";
  const auto line = static_cast<uint32_t>(
      number_of(dwarf_attr_integrate(&origin, DW_AT_decl_line, &attribute)).value_or(0));
  const auto [by_name, is_new] = functions_by_name_and_line_.try_emplace(std::pair(name, line));
  if (is_new) {
    by_name->second = tables_.functions.add({.name = std::move(name),
                                             .module = module_,
                                             .has_symbol = true,
                                             .is_inlined = true,
                                             .declaration_line = line});
  }
  // Units may spell the file differently, and workers come to them in any order.
  Dwarf_Die& declaration = declarations_.try_emplace(by_name->second, origin).first->second;
  if (place_of(origin) < place_of(declaration)) declaration = origin;
  return by_origin->second = by_name->second;
}

// Returns kNotInlined for a call whose instructions were all optimized away.
InlinedCallId InlinedCalls::add_call(const Source& source, InlinedCallId caller, Body& body) {
  const std::vector<CodeRange> ranges = debug_info_.ranges_of(source.call);
  if (ranges.empty()) return kNotInlined;
  const FunctionId function = function_called_by(source.call);
  const SiteId site = tables_.sites.add(
      {.address = std::ranges::min(ranges, {}, &CodeRange::start).start, .function = function});
  const InlinedCallId call = tables_.inlined_calls.add(
      {.function = function,
       .caller = caller,
       .site = site,
       .depth = caller == kNotInlined ? 1 : tables_.inlined_calls[caller].depth + 1,
       .number = static_cast<uint32_t>(body.functions.size())});
  body.functions.push_back(function);
  sources_[call] = source;
  calls_by_site_[site] = call;
  for (const CodeRange& range : ranges) cover(range, call, body.calls_from);
  return call;
}

void InlinedCalls::add_calls_in(Source parent, InlinedCallId caller, uint32_t nesting, Body& body) {
  if (nesting == kDeepestNesting) return;
  for (Dwarf_Die child : children_of(parent.call)) {
    const Source source{child, parent.unit};
    if (dwarf_tag(&child) == DW_TAG_lexical_block) add_calls_in(source, caller, nesting + 1, body);
    if (dwarf_tag(&child) != DW_TAG_inlined_subroutine) continue;
    const InlinedCallId call = add_call(source, caller, body);
    if (call != kNotInlined) add_calls_in(source, call, nesting + 1, body);
  }
}

const InlinedCalls::Body* InlinedCalls::body_around(LinkAddress address) {
  const CodeRange* const unit = debug_info_.unit_around(address);
  const CodeRange* const function =
      unit == nullptr ? nullptr : range_around(address, functions_in(unit->die));
  if (function == nullptr) return nullptr;
  const auto [body, is_new] = bodies_.try_emplace(function->die.addr);
  if (is_new) {
    body->second.calls_from[{}] = kNotInlined;
    add_calls_in({function->die, unit->die}, kNotInlined, 0, body->second);
  }
  return &body->second;
}

InlinedStretch InlinedCalls::stretch_at(LinkAddress address) {
  const Body* const body = body_around(address);
  if (body == nullptr) return {};
  const auto next = body->calls_from.upper_bound(address);
  return {std::prev(next)->second,
          next == body->calls_from.end() ? LinkAddress::max() : next->first,
          !body->functions.empty()};
}

std::vector<FunctionId> InlinedCalls::functions_inlined_around(LinkAddress address) {
  const Body* const body = body_around(address);
  return body == nullptr ? std::vector<FunctionId>{} : body->functions;
}

InlinedCallId InlinedCalls::call_with_site(SiteId site) const {
  const auto found = calls_by_site_.find(site);
  return found == calls_by_site_.end() ? kNotInlined : found->second;
}

std::optional<SourceLine> InlinedCalls::line_of_call(InlinedCallId call) const {
  Source source = sources_.at(call);
  Dwarf_Attribute attribute;
  const std::optional<Dwarf_Word> file =
      number_of(dwarf_attr(&source.call, DW_AT_call_file, &attribute));
  const std::optional<Dwarf_Word> line =
      number_of(dwarf_attr(&source.call, DW_AT_call_line, &attribute));
  return file && line ? source_line(source.unit, *file, *line) : std::nullopt;
}

std::optional<SourceLine> InlinedCalls::declaration_of(FunctionId inlined) const {
  Dwarf_Die origin = declarations_.at(inlined);
  Dwarf_Attribute attribute;
  const std::optional<Dwarf_Word> file =
      number_of(dwarf_attr_integrate(&origin, DW_AT_decl_file, &attribute));
  Dwarf_Die unit;
  if (!file || dwarf_cu_die(attribute.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr,
                            nullptr) == nullptr)
    return std::nullopt;
  return source_line(debug_info_.skeleton_of(unit), *file,
                     tables_.functions[inlined].declaration_line);
}

}  // namespace pt2calls
