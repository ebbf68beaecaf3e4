#include "views/piece_joiner.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace pt2calls {
namespace {

// Each line is a letter and a depth. `a` and `b` are first pieces, and `A` and `B` later ones.
std::string joined(const std::string& text) {
  const auto caption = [](char letter) { return CaptionId::make(letter, 0); };
  std::vector<InlinedPiece> pieces(128);
  for (const char first : {'a', 'b'}) {
    const auto later = static_cast<char>(first - 'a' + 'A');
    const SiteId site{static_cast<uint32_t>(first)};
    pieces[first] = {.site = site, .alone = caption(first)};
    pieces[later] = {.site = site, .is_later = true, .alone = caption(later)};
  }
  std::string result;
  PieceJoiner joiner(pieces, [&](std::span<const TreeLine> lines) {
    for (const TreeLine& line : lines)
      result +=
          fmt::format("{}{}={} ", static_cast<char>(line.caption.index()), line.depth, line.length);
  });
  for (size_t at = 0; at < text.size(); at += 3) {
    const TreeLine line{1, caption(text[at]), static_cast<uint32_t>(text[at + 1] - '0')};
    joiner.add({&line, 1});
  }
  joiner.flush();
  return result;
}

TEST(PieceJoiner, GivesACallTheLengthAndTheCalleesOfAllItsPieces) {
  EXPECT_EQ(joined("a0 f1 b0 A0 g1 B0"), "a0=2 f1=1 g1=1 b0=2 ");
  EXPECT_EQ(joined("a0 b1 f0 A0 B1 g2"), "a0=2 b1=2 g2=1 f0=1 ");
  EXPECT_EQ(joined("a0 a0 A0"), "a0=1 a0=2 ");
}

TEST(PieceJoiner, LeavesAPieceAloneWhoseCallIsInAnotherFrame) {
  EXPECT_EQ(joined("f0 a1 f0 A1"), "f0=1 a1=1 f0=1 A1=1 ");
}

}  // namespace
}  // namespace pt2calls
