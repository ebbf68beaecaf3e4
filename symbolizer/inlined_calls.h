#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "symbolizer/debug_info.h"
#include "symbolizer/dwarf_names.h"

namespace pt2calls {

// Instructions in a row that have the same innermost inlined call, or none.
struct InlinedStretch {
  InlinedCallId call = kNotInlined;
  LinkAddress end = LinkAddress::max();
  bool has_neighbours = false;  // Its function has some inlined code.
};

// The inlined calls in a file. A function's DWARF is read when one of its addresses is asked for.
class InlinedCalls {
 public:
  InlinedCalls(DebugInfo& debug_info, ModuleId module, CodeTables& tables)
      : debug_info_(debug_info), module_(module), tables_(tables) {}

  InlinedStretch stretch_at(LinkAddress address);
  std::vector<FunctionId> functions_inlined_around(LinkAddress address);

  // Returns the inlined call that `site` was created for, or kNotInlined for any other site.
  [[nodiscard]] InlinedCallId call_with_site(SiteId site) const;
  [[nodiscard]] std::optional<SourceLine> line_of_call(InlinedCallId call) const;
  [[nodiscard]] std::optional<SourceLine> declaration_of(FunctionId inlined) const;
  // The first file of split DWARF that was needed and not found. Empty if there is none.
  [[nodiscard]] const std::string& missing_split_file() const {
    return debug_info_.missing_split_file();
  }

 private:
  // One function's code.
  struct Body {
    std::map<LinkAddress, InlinedCallId> calls_from;  // Each entry applies up to the next address.
    std::vector<FunctionId> functions;                // By the number of their call.
  };
  struct Source {
    Dwarf_Die call;
    Dwarf_Die unit;  // In this file, even if the call's entry lies in another.
  };

  const std::vector<CodeRange>& functions_in(Dwarf_Die unit);
  const Body* body_around(LinkAddress address);
  void add_calls_in(Source parent, InlinedCallId caller, uint32_t nesting, Body& body);
  InlinedCallId add_call(const Source& source, InlinedCallId caller, Body& body);
  [[nodiscard]] std::pair<Dwarf_Off, Dwarf_Off> place_of(Dwarf_Die entry) const;
  FunctionId function_called_by(Dwarf_Die call);

  DebugInfo& debug_info_;
  ModuleId module_;
  CodeTables& tables_;
  DwarfNames names_;

  // These three are keyed by the address of a DWARF entry.
  std::map<const void*, std::vector<CodeRange>> functions_by_unit_;
  std::map<const void*, Body> bodies_;
  absl::flat_hash_map<const void*, FunctionId> functions_by_origin_;
  absl::flat_hash_map<std::pair<std::string, uint32_t>, FunctionId> functions_by_name_and_line_;
  absl::flat_hash_map<FunctionId, Dwarf_Die> declarations_;
  absl::flat_hash_map<InlinedCallId, Source> sources_;
  absl::flat_hash_map<SiteId, InlinedCallId> calls_by_site_;
};

}  // namespace pt2calls
