#include "symbolizer/function_map.h"

#include <algorithm>

#include "symbolizer/ifunc_targets.h"
#include "symbolizer/nameless_code.h"
#include "symbolizer/roles.h"
#include "symbolizer/sled_map.h"

namespace pt2calls {

FunctionMap::FunctionMap(const ElfFile& file, const ElfFile* debug_file)
    : file_(file), symbols_(read_symbols(file, debug_file)), unwind_table_(file) {
  add_declared_ranges();
}

void FunctionMap::add_declared_ranges() {
  struct Claim {
    Range range;
    bool is_weak = false;  // Does not split a range whose size is stated.
  };
  std::vector<Claim> claims;
  for (const ElfSection& section : file_.sections()) {
    if (!is_plt(section)) continue;
    for (const LinkAddress start : plt_piece_starts(file_, section)) {
      claims.push_back({{start, section.end(), Origin::kPlt}});
    }
  }
  const auto claim_symbol = [&](const Symbol& symbol) {
    LinkAddress end = symbol.address + symbol.size;
    if (symbol.size == 0) {
      const UnwindEntry* entry = unwind_table_.entry_at(symbol.address);
      end = entry != nullptr ? entry->end : file_.region_around(symbol.address).second;
    }
    claims.push_back({{symbol.address, end, Origin::kSymbol}, symbol.is_label});
  };
  std::ranges::for_each(symbols_, claim_symbol);
  for (const UnwindEntry& entry : unwind_table_.entries()) {
    claims.push_back({{entry.start, entry.end, Origin::kUnwindEntry}, true});
  }
  std::ranges::stable_sort(claims, {}, [](const Claim& claim) { return claim.range.start; });

  const auto has_stated_size = [&](const Range& range) {
    return range.origin != Origin::kSymbol ||
           std::ranges::any_of(symbols_at(symbols_, range.start), &Symbol::size) ||
           unwind_table_.entry_at(range.start) != nullptr;
  };
  for (const auto& [range, is_weak] : claims) {
    if (range.end <= range.start) continue;
    if (!ranges_.empty() && range.start < ranges_.back().end) {
      Range& last = ranges_.back();
      const bool yields = is_weak && has_stated_size(last);
      if (range.start == last.start || yields ||
          (last.origin == Origin::kPlt && range.origin != Origin::kPlt)) {
        continue;
      }
      last.end = range.start;
    }
    ranges_.push_back(range);
  }
}

FunctionMap::Range* FunctionMap::range_at(LinkAddress address) {
  const auto found = std::ranges::upper_bound(ranges_, address, {}, &Range::end);
  return found != ranges_.end() && found->start <= address ? &*found : nullptr;
}

Piece FunctionMap::piece_at(LinkAddress address) {
  Range* range = range_at(address);
  return range != nullptr ? Piece{range->start, range->end, entry_of(*range)}
                          : piece_between_ranges(address);
}

std::set<LinkAddress> FunctionMap::declared_entries() {
  std::set<LinkAddress> entries;
  for (Range& range : ranges_) {
    if (range.origin != Origin::kPlt) entries.insert(entry_of(range));
  }
  return entries;
}

LinkAddress FunctionMap::entry_of(Range& range) {
  if (range.entry) return *range.entry;
  range.entry = range.start;
  if (range.origin == Origin::kSymbol) {
    const Symbol& symbol = preferred_alias(symbols_at(symbols_, range.start));
    if (const Symbol* hot = hot_part_of(symbols_, symbol)) range.entry = hot->address;
  } else if (range.origin == Origin::kUnwindEntry) {
    range.entry = hot_part_of(file_, unwind_table_, range.start).value_or(range.start);
  }
  return *range.entry;
}

Piece FunctionMap::piece_between_ranges(LinkAddress address) {
  const auto known = [&]() -> std::optional<Piece> {
    const auto after = undeclared_.upper_bound(address);
    if (after == undeclared_.begin() || std::prev(after)->second.end <= address)
      return std::nullopt;
    return std::prev(after)->second;
  };
  if (const std::optional<Piece> piece = known()) return *piece;

  auto [start, end] = file_.region_around(address);
  const auto next = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
  if (next != ranges_.end()) end = std::min(end, next->start);
  LinkAddress entry = start;
  if (next != ranges_.begin() && std::prev(next)->end > start) {
    start = std::prev(next)->end;
    entry = entry_of(*std::prev(next));
  }
  for (const LinkAddress next_entry : find_function_starts(file_, start, end)) {
    if (next_entry > start) undeclared_[start] = {start, next_entry, entry};
    start = entry = next_entry;
  }
  undeclared_[start] = {start, end, entry};
  return known().value_or(Piece{address, address + 1, address});
}

Disassembler& FunctionMap::disassembler() {
  return disassembler_ ? *disassembler_ : disassembler_.emplace(file_.width());
}

FunctionFacts FunctionMap::describe_plt_piece(const Range& range) {
  const PltReader& plt = plt_ ? *plt_ : plt_.emplace(file_, symbols_);
  const auto [role, target] = plt.read_piece(range.start, range.end, disassembler());
  if (target.empty()) return {.role = role};
  return {demangle(target) + "@plt", true, role};
}

FunctionFacts FunctionMap::describe(LinkAddress entry) {
  const Range* range = range_at(entry);
  if (range != nullptr && range->origin == Origin::kPlt) return describe_plt_piece(*range);
  FunctionFacts facts{.role = role_of(file_, entry, piece_at(entry).end)};
  if (const std::span<const Symbol> aliases = symbols_at(symbols_, entry); !aliases.empty()) {
    const std::string_view ifunc = ifunc_name(symbols_, entry);
    facts.name =
        ifunc.empty() ? demangle(preferred_alias(aliases).name) : demangle(ifunc) + ".resolver";
    facts.has_symbol = true;
    if (is_trampoline(facts.name)) facts.role = Role::kTrampoline;
    return facts;
  }
  if (!ifunc_targets_) ifunc_targets_ = ifunc_targets(file_, symbols_, disassembler());
  if (const auto found = ifunc_targets_->find(entry); found != ifunc_targets_->end()) {
    facts.name = demangle(found->second);
  }
  return facts;
}

}  // namespace pt2calls
