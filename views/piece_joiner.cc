#include "views/piece_joiner.h"

#include <utility>

namespace pt2calls {

uint32_t PieceJoiner::first_piece_of(SiteId site, uint32_t latest) const {
  constexpr int kMostLinesBetween = 256;
  for (int passed = 0; latest != kNoNode && passed < kMostLinesBetween; ++passed) {
    if (nodes_[latest].site == site) return latest;
    latest = nodes_[latest].earlier_sibling;
  }
  return kNoNode;
}

void PieceJoiner::add(std::span<const TreeLine> lines) {
  constexpr size_t kMostHeldLines = size_t{1} << 18;
  for (TreeLine line : lines) {
    if (nodes_.size() == kMostHeldLines) flush();
    while (!path_.empty() && nodes_[path_.back()].line.depth >= line.depth) path_.pop_back();
    uint32_t& latest = path_.empty() ? last_root_ : nodes_[path_.back()].last_child;
    const InlinedPiece& piece = pieces_[line.caption.index()];
    if (const uint32_t first = piece.is_later ? first_piece_of(piece.site, latest) : kNoNode;
        first != kNoNode && nodes_[first].line.depth == line.depth) {
      nodes_[first].line.length += line.length;
      if (piece.has_news) nodes_[first].line.caption = piece.joined;
      path_.push_back(first);
      continue;
    }
    if (piece.site != kNoSite) line.caption = piece.alone;
    path_.push_back(static_cast<uint32_t>(nodes_.size()));
    const uint32_t earlier = std::exchange(latest, path_.back());
    nodes_.push_back({line, piece.site, kNoNode, earlier});
  }
}

void PieceJoiner::flush() {
  std::vector<uint32_t> pending;
  const auto push_from = [&](uint32_t last) {
    for (; last != kNoNode; last = nodes_[last].earlier_sibling) pending.push_back(last);
  };
  for (push_from(last_root_); !pending.empty();) {
    const Node& node = nodes_[pending.back()];
    pending.pop_back();
    ready_.push_back(node.line);
    push_from(node.last_child);
  }
  receive_(ready_);
  ready_.clear();
  nodes_.clear();
  path_.clear();
  last_root_ = kNoNode;
}

}  // namespace pt2calls
