#pragma once

#include <optional>
#include <vector>

#include "model/code.h"
#include "symbolizer/symbols.h"

namespace pt2calls {

// The names and lines in .gopclntab, which Go programs keep when they are stripped. It knows the
// layout of Go 1.18 and later, and is empty for any other file.
class GoTable {
 public:
  explicit GoTable(const ElfFile& file);

  [[nodiscard]] bool holds(LinkAddress address) const;
  [[nodiscard]] std::vector<Symbol> symbols() const;
  [[nodiscard]] std::optional<SourceLine> line_at(LinkAddress address) const;

 private:
  bool read_header(Bytes table, const ElfFile& file);
  [[nodiscard]] LinkAddress start_of(uint64_t index) const;
  // One of the 32-bit fields that describe a function.
  [[nodiscard]] uint32_t field_of(uint64_t index, size_t field) const;
  [[nodiscard]] std::optional<uint32_t> value_at(uint32_t table, uint64_t offset) const;

  uint64_t count_ = 0;
  LinkAddress text_;
  Bytes names_;
  Bytes units_;
  Bytes files_;
  Bytes values_;
  Bytes functions_;
};

}  // namespace pt2calls
