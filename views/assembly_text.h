#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <string>

#include "analysis/flow_graph.h"
#include "base/short_names.h"
#include "symbolizer/disassembler.h"
#include "symbolizer/symbolizer.h"
#include "views/shown_names.h"

namespace pt2calls {

// Spells instructions with the names of the places that they lead to.
class AssemblyText {
 public:
  AssemblyText(Symbolizer& symbolizer, NameLength names) : symbolizer_(symbolizer), names_(names) {}

  // As in `jne 0x1139 <+25>` or `call 0x1030 <puts@plt>`.
  std::string text_of(const SweptInstruction& instruction, FunctionId function) {
    const ModuleId module = symbolizer_.tables().functions[function].module;
    const CodeWidth width = symbolizer_.image(module).width();
    std::string text =
        disassemblers_.try_emplace(width, width)
            .first->second.text_of(instruction.bytes, Address{instruction.address.value});
    if (instruction.flow == Flow::kJump || instruction.flow == Flow::kCall ||
        instruction.flow == Flow::kConditional)
      text += " <" +
              name_of({module, instruction.target()},
                      instruction.is_call() ? std::nullopt : std::optional(function)) +
              ">";
    return text;
  }

  // A place within the function `here` is shown as an offset only.
  std::string name_of(CodePlace place, std::optional<FunctionId> here) {
    const FunctionId id =
        symbolizer_.tables().sites[symbolizer_.image(place.module).site_at(place.address)].function;
    const Function& function = symbolizer_.tables().functions[id];
    const auto offset = static_cast<int64_t>(place.address - function.entry);
    if (id == here) return fmt::format("{:+}", offset);
    return (names_ == NameLength::kShort ? short_name(function.shown_name())
                                         : function.shown_name()) +
           (offset == 0 ? "" : fmt::format("{:+}", offset));
  }

 private:
  Symbolizer& symbolizer_;
  NameLength names_;
  std::map<CodeWidth, Disassembler> disassemblers_;
};

}  // namespace pt2calls
