#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/code.h"
#include "symbolizer/async_bodies.h"
#include "symbolizer/go_table.h"
#include "symbolizer/hand_written_code.h"
#include "symbolizer/ifunc_targets.h"
#include "symbolizer/main_function.h"
#include "symbolizer/nameless_code.h"
#include "symbolizer/plt.h"
#include "symbolizer/symbols.h"
#include "symbolizer/unwind_table.h"

namespace pt2calls {

// A stretch of code that belongs to one function.
struct Piece {
  LinkAddress start;
  LinkAddress end;
  LinkAddress entry;  // Of the function.
};

struct FunctionFacts {
  Function function;  // With no module or entry, and with no name if nothing names it.
  std::vector<std::pair<LinkAddress, StackExit>> exits;
};

// Divides a file's code into functions: by PLT structure, symbols, unwind entries and, where
// there is none of these, by the instructions. The costly parts wait until an address is asked for.
class FunctionMap {
 public:
  FunctionMap(const ElfFile& file, const ElfFile* debug_file);

  Piece piece_at(LinkAddress address);
  FunctionFacts describe(LinkAddress entry);
  std::set<LinkAddress> declared_entries();
  [[nodiscard]] bool exports(std::string_view name) const {
    return std::ranges::any_of(
        symbols_, [&](const Symbol& symbol) { return symbol.is_exported && symbol.name == name; });
  }

  [[nodiscard]] const UnwindTable& unwind_table() const { return unwind_table_; }
  [[nodiscard]] const GoTable& go_table() const { return go_table_; }

 private:
  enum class Origin : uint8_t { kPlt, kSymbol, kUnwindEntry };
  struct Range {
    LinkAddress start;
    LinkAddress end;
    Origin origin;
    std::optional<LinkAddress> entry;  // Computed on first use.
    bool has_stated_size = true;
    // For a symbol with no size: `end` has been cut back to the function's end.
    bool is_trimmed = false;
    bool may_be_cold_part = false;
  };

  void add_declared_ranges();
  Range* range_at(LinkAddress address);
  LinkAddress entry_of(Range& range);
  std::optional<LinkAddress> function_that_holds(Range& range);
  const Symbol* whole_named(std::string_view name, const Symbol& part);
  void add_names(std::span<const Symbol> aliases, Function& function);
  std::string name_in_source(const Symbol& symbol, const std::string& demangled);
  void add_ifunc_names(LinkAddress entry, Function& function);
  void add_role(LinkAddress entry, FunctionFacts& facts);
  Piece piece_between_ranges(LinkAddress address);
  FunctionFacts describe_plt_piece(const Range& range);
  Disassembler& disassembler();

  const ElfFile& file_;
  std::optional<LinkAddress> main_ = find_main(file_);
  std::vector<Symbol> symbols_;
  UnwindTable unwind_table_;
  GoTable go_table_;
  HandWrittenCode assembly_;
  absl::flat_hash_map<std::string_view, std::vector<const Symbol*>> symbols_by_name_;
  std::vector<Range> ranges_;  // Sorted and disjoint.
  std::map<LinkAddress, Piece> undeclared_;
  std::map<std::pair<LinkAddress, LinkAddress>, NamelessCode> nameless_stretches_;
  std::optional<Disassembler> disassembler_;
  std::optional<PltReader> plt_;
  std::optional<IfuncTargets> ifunc_targets_;
  std::optional<AsyncBodies> async_bodies_;
};

}  // namespace pt2calls
