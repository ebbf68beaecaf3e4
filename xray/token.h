#pragma once

#include "base/paged_vector.h"
#include "model/units.h"
#include "xray/basic_format.h"

namespace pt2calls::xray {

// The unit that a diff compares: a function, and whether it was entered, exited or tail-exited.
struct Token {
  uint32_t bits = 0;

  Token() = default;
  Token(FunctionId function, EntryKind kind) : bits(index_of(function) << 2 | index_of(kind)) {}

  [[nodiscard]] FunctionId function() const { return FunctionId{bits >> 2}; }
  [[nodiscard]] EntryKind kind() const { return static_cast<EntryKind>(bits & 3); }
  [[nodiscard]] bool is_enter() const { return kind() == EntryKind::kEnter; }
  friend bool operator==(Token, Token) = default;
};

using Tokens = PagedSpan<Token>;

}  // namespace pt2calls::xray
