#include "analysis/loops.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace pt2calls {
namespace {

using BasicBlocks = std::vector<FlowGraph::BasicBlock>;

// For each loop head, the blocks with a back edge to it, found by depth-first search.
std::map<size_t, std::vector<size_t>> latches_by_head(const FlowGraph& graph) {
  enum class Visit : uint8_t { kNotYet, kOpen, kDone };
  const BasicBlocks& blocks = graph.blocks();
  std::vector<Visit> visits(blocks.size());
  std::map<size_t, std::vector<size_t>> latches;
  const auto search_from = [&](size_t root) {
    if (visits[root] != Visit::kNotYet) return;
    visits[root] = Visit::kOpen;
    for (std::vector<std::pair<size_t, size_t>> path{{root, 0}}; !path.empty();) {
      const auto [block, next] = path.back();
      if (next == blocks[block].successors.size()) {
        visits[block] = Visit::kDone;
        path.pop_back();
        continue;
      }
      const size_t to = blocks[block].successors[path.back().second++].to;
      if (visits[to] == Visit::kOpen) latches[to].push_back(block);
      if (visits[to] != Visit::kNotYet) continue;
      visits[to] = Visit::kOpen;
      path.emplace_back(to, 0);
    }
  };
  if (const std::optional<size_t> entry = graph.entry_block()) search_from(*entry);
  for (size_t block = 0; block < blocks.size(); ++block) search_from(block);
  return latches;
}

std::vector<bool> body_of(size_t head, std::vector<size_t> pending,
                          const std::vector<std::vector<size_t>>& predecessors) {
  std::vector<bool> is_inside(predecessors.size());
  is_inside[head] = true;
  while (!pending.empty()) {
    const size_t block = pending.back();
    pending.pop_back();
    if (is_inside[block]) continue;
    is_inside[block] = true;
    pending.insert(pending.end(), predecessors[block].begin(), predecessors[block].end());
  }
  return is_inside;
}

}  // namespace

std::vector<Loop> loops_in(const FlowGraph& graph,
                           const std::function<bool(size_t, size_t)>& are_on_one_line) {
  const BasicBlocks& blocks = graph.blocks();
  std::vector<std::vector<size_t>> predecessors(blocks.size());
  for (size_t block = 0; block < blocks.size(); ++block) {
    for (const FlowGraph::Edge& edge : blocks[block].successors)
      predecessors[edge.to].push_back(block);
  }

  std::vector<Loop> loops;
  for (const auto& [head, latches] : latches_by_head(graph)) {
    uint64_t repeats = 0;
    for (const size_t latch : std::set(latches.begin(), latches.end())) {
      for (const FlowGraph::Edge& edge : blocks[latch].successors)
        repeats += edge.to == head ? edge.count : 0;
    }
    const std::vector<bool> is_inside = body_of(head, latches, predecessors);
    const bool tests_at_end = std::ranges::any_of(latches, [&](size_t latch) {
      return latch >= head &&
             graph.instructions()[blocks[latch].end - 1].flow == Flow::kConditional;
    });
    uint64_t trips = blocks[head].count;
    for (size_t block = 0; !tests_at_end && block < blocks.size(); ++block) {
      if (!is_inside[block] || !are_on_one_line(blocks[head].first, blocks[block].end - 1))
        continue;
      for (const FlowGraph::Edge& edge : blocks[block].successors)
        trips -= is_inside[edge.to] ? 0 : std::min(trips, edge.count);
    }
    loops.push_back({graph.instructions()[blocks[head].first].address,
                     graph.instructions()[blocks[std::ranges::max(latches)].end - 1].address,
                     blocks[head].count - std::min(blocks[head].count, repeats), trips});
  }
  return loops;
}

}  // namespace pt2calls
