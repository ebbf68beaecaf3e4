#include "symbolizer/symbols.h"

#include <gtest/gtest.h>

namespace pt2calls {
namespace {

const Symbol* hot_part_of(std::span<const Symbol> symbols, const Symbol& part) {
  std::vector<const Symbol*> named;
  for (const Symbol& symbol : symbols) {
    if (symbol.name == name_of_whole(part.name)) named.push_back(&symbol);
  }
  return whole_among(named, part);
}

Symbol exported(std::string_view name) { return {.name = name, .is_exported = true}; }

std::string_view preferred(const std::vector<Symbol>& aliases) {
  return preferred_alias(aliases).name;
}

TEST(Aliases, ExportedThenFewestUnderscoresThenShortestThenAlphabetical) {
  EXPECT_EQ(preferred({{.name = "f"}, exported("__long")}), "__long");
  EXPECT_EQ(preferred({exported("_IO_printf"), exported("__p"), exported("printf")}), "printf");
  EXPECT_EQ(preferred({exported("cfree"), exported("free")}), "free");
  EXPECT_EQ(preferred({exported("b"), exported("a")}), "a");
}

TEST(ColdParts, BelongToTheFunctionOfTheirOwnSourceFile) {
  const std::vector<Symbol> symbols{{.address = {1}, .name = "f", .source_file = 2},
                                    {.address = {2}, .name = "f"},
                                    {.address = {3}, .name = "f", .source_file = 3}};
  EXPECT_EQ(hot_part_of(symbols, {.name = "f.cold", .source_file = 3}), &symbols[2]);
  EXPECT_EQ(hot_part_of(symbols, {.name = "f.cold.12", .source_file = 4}), &symbols[1]);
  EXPECT_EQ(hot_part_of(symbols, {.name = "f.colder"}), nullptr);
  EXPECT_EQ(hot_part_of(symbols, {.name = "g.cold"}), nullptr);
}

TEST(Demangle, KnowsBothOfRustsSchemes) {
  EXPECT_EQ(demangle("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE"),
            "core::ptr::drop_in_place<u8>");
  EXPECT_EQ(demangle("_ZN3foo3bar17h0123456789abcdefE.llvm.123"), "foo::bar");
  EXPECT_EQ(demangle("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar");
  EXPECT_EQ(demangle("_Reset"), "_Reset");
}

TEST(Demangle, LeavesWhatIsNotMangled) {
  EXPECT_EQ(demangle("_ZN2ns3fooEi"), "ns::foo(int)");
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("_Znot"), "_Znot");
}

TEST(Symbols, ACompilersPrivateAliasNeverWins) {
  const std::array<Symbol, 3> aliases{
      {{.name = "f.localalias"}, {.name = "__f"}, {.name = "f$local"}}};
  EXPECT_EQ(preferred_alias(aliases).name, "__f");
}

TEST(Symbols, OcamlNamesReadAsInTheSource) {
  EXPECT_EQ(ocaml_name("camlStdlib__List__assoc_512"), "Stdlib.List.assoc");
  EXPECT_EQ(ocaml_name("camlStdlib__List.fold_left_380"), "Stdlib.List.fold_left");
  EXPECT_EQ(ocaml_name("caml_apply3"), "");
}

}  // namespace
}  // namespace pt2calls
