#pragma once

#include <span>
#include <string>

#include "base/output_file.h"

namespace pt2calls {

struct NamedFunction {
  std::string name;
  std::string module;
};

// Writes the file that llvm-xray takes as --instr_map; the first function has id 1. llvm-xray gets
// names only by symbolizing that file, so it is an ELF file with one symbol and one sled for each.
void write_names_map(std::span<const NamedFunction> functions, OutputFile& out);

// llvm-xray escapes nothing, so a quote or a backslash would break its JSON, DOT and CSV.
std::string name_for_xray(std::string_view name);

}  // namespace pt2calls
