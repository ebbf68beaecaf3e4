#include "symbolizer/dwarf_names.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "symbolizer/symbols.h"

namespace pt2calls {
namespace {

// An instance refers to its abstract origin, and that perhaps to a declaration in a class.
Dwarf_Die declaration_of(Dwarf_Die die) {
  constexpr int kMostLinks = 8;
  Dwarf_Attribute link;
  for (int links = 0;
       links < kMostLinks && (dwarf_attr(&die, DW_AT_abstract_origin, &link) != nullptr ||
                              dwarf_attr(&die, DW_AT_specification, &link) != nullptr);
       ++links)
    dwarf_formref_die(&link, &die);
  return die;
}

std::string qualifier_for(Dwarf_Die scope) {
  const char* const name = dwarf_diename(&scope);
  switch (dwarf_tag(&scope)) {
    case DW_TAG_namespace:
      return std::string(name == nullptr ? "(anonymous namespace)" : name) + "::";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_subprogram: {
      if (name != nullptr) return std::string(name) + "::";
      int line = 0;
      return dwarf_decl_line(&scope, &line) == 0 ? fmt::format("{{lambda:{}}}::", line)
                                                 : "{lambda}::";
    }
    default:
      return "";
  }
}

}  // namespace

std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

// A DWARF entry has no link to its parent, so descend from the unit: an entry lies between its
// parent and the parent's next sibling.
std::string DwarfNames::scopes_around(Dwarf_Die declaration) {
  std::string scopes;
  Dwarf_Die scope;
  if (dwarf_diecu(&declaration, &scope, nullptr, nullptr) == nullptr) return "";
  for (;;) {
    const auto [children, is_new] = children_.try_emplace(scope.addr);
    if (is_new) children->second = children_of(scope);
    const auto after =
        std::ranges::upper_bound(children->second, declaration.addr, {}, &Dwarf_Die::addr);
    if (after == children->second.begin() || std::prev(after)->addr == declaration.addr)
      return scopes;
    scope = *std::prev(after);
    scopes += qualifier_for(scope);
  }
}

std::string DwarfNames::name_of(Dwarf_Die function) {
  Dwarf_Attribute attribute;
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    const char* const symbol = dwarf_formstring(dwarf_attr_integrate(&function, kind, &attribute));
    // Use only a mangled linkage name. glibc gives its C functions internal linkage names that no
    // user knows.
    if (symbol == nullptr) continue;
    if (std::string name = demangle(symbol); name != symbol) return name;
  }
  // gcc gives no linkage name to what is private to a file, such as a lambda.
  const char* const name = dwarf_diename(&function);
  return name == nullptr ? "" : scopes_around(declaration_of(function)) + name;
}

}  // namespace pt2calls
