#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/units.h"
#include "views/tree_line.h"

namespace pt2calls {

// What a caption says of a piece of an inlined call.
struct InlinedPiece {
  SiteId site = kNoSite;  // kNoSite if the caption is not of an inlined call.
  bool is_later = false;
  bool has_news = false;  // The piece ended unusually or is a guess, which the line must show.
  CaptionId alone;        // The caption to use if the piece gets its own line.
  CaptionId joined;       // The caption to use if it joins the line of the first piece.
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
  // The last of the nodes that have no parent, or whose parent has already been passed on.
  uint32_t last_root_ = kNoNode;
  std::vector<uint32_t> path_;  // The nodes from a root down to the last line.
  std::vector<TreeLine> ready_;
};

}  // namespace pt2calls
