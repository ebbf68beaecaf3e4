#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/units.h"
#include "views/tree_line.h"

namespace pt2calls {

// What a caption says of a piece of an inlined call.
struct InlinedPiece {
  SiteId site = kNoSite;  // None if the caption is of anything else.
  bool is_later = false;
  bool has_news = false;  // Of how the call ended, which its line then has to show.
  CaptionId alone;        // For a line of its own.
  CaptionId joined;       // For the line of its first piece.
};

// Gives an inlined call one line, with the length and the callees of all its pieces.
//
//   a                  a
//   b                    f
//   a (resumed)    =>  b
//     f
class PieceJoiner {
 public:
  using Receiver = std::function<void(std::span<const TreeLine> lines)>;

  PieceJoiner(std::vector<InlinedPiece> pieces, Receiver receive)
      : pieces_(std::move(pieces)), receive_(std::move(receive)) {}

  void add(std::span<const TreeLine> lines);
  // Passes on all that it holds. A piece that comes later gets a line of its own.
  void flush();

 private:
  static constexpr uint32_t kNoNode = ~uint32_t{0};

  struct Node {
    TreeLine line;
    SiteId site = kNoSite;
    uint32_t last_child = kNoNode;
    uint32_t earlier_sibling = kNoNode;
  };

  [[nodiscard]] uint32_t first_piece_of(SiteId site, uint32_t latest) const;

  std::vector<InlinedPiece> pieces_;
  Receiver receive_;
  std::vector<Node> nodes_;
  // The nodes whose parents have been passed on already, or that have none.
  uint32_t last_root_ = kNoNode;
  std::vector<uint32_t> path_;  // To the last line.
  std::vector<TreeLine> ready_;
};

}  // namespace pt2calls
