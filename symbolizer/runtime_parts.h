#pragma once

#include <string_view>

#include "model/code.h"

namespace pt2calls {

// These look at names. Go programs always keep theirs, and OCaml programs export their runtime's.
RuntimePart go_part_named(std::string_view name);
RuntimePart ocaml_part_named(std::string_view name);

// Whether the stack rules must see each transfer of such a function.
bool needs_rules(RuntimePart part);

}  // namespace pt2calls
