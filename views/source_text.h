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

}  // namespace pt2calls
