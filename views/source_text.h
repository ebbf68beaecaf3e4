#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>

#include "base/text.h"
#include "model/record.h"

namespace pt2calls {

inline std::string bracketed(const Module& module) {
  return printable(module.name.starts_with('[') ? module.name : "[" + module.name + "]");
}

// As file:line, or empty.
inline std::string text_of(const std::optional<SourceLine>& source) {
  return source ? fmt::format("{}:{}", source->file, source->line) : "";
}

// Such as " (also f and 2 more)", for a function into which the linker has folded others.
inline std::string note_of_folding(const Function& function) {
  const std::vector<std::string>& names = function.folded_names;
  if (names.empty()) return "";
  return fmt::format(" (also {}{})", printable(names.front()),
                     names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
}

}  // namespace pt2calls
