#include "analysis/line_counts.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

namespace pt2calls {
namespace {

// The edges within one source line, keyed by the block that they leave.
using InnerEdges = std::map<size_t, std::vector<FlowGraph::Edge>>;

// Takes the count of one cycle's rarest edge off all its edges, and returns it. `exhausted` has the
// blocks from which no cycle can be reached.
uint64_t cancel_a_cycle(size_t root, InnerEdges& edges, std::set<size_t>& exhausted) {
  std::vector<FlowGraph::Edge*> path;
  std::map<size_t, size_t> places{{root, 0}};  // For each block, the index of its edge in `path`.
  while (!exhausted.contains(root)) {
    const size_t block = path.empty() ? root : path.back()->to;
    const auto next = std::ranges::find_if(edges[block], [&](const FlowGraph::Edge& edge) {
      return edge.count > 0 && !exhausted.contains(edge.to);
    });
    if (next == edges[block].end()) {
      exhausted.insert(block);
      if (!path.empty()) path.pop_back();
      continue;
    }
    path.push_back(&*next);
    const auto [place, is_new] = places.emplace(next->to, path.size());
    if (is_new) continue;
    const std::span cycle = std::span(path).subspan(place->second);
    const uint64_t trips = std::ranges::min(cycle, {}, &FlowGraph::Edge::count)->count;
    for (FlowGraph::Edge* edge : cycle) edge->count -= trips;
    return trips;
  }
  return 0;
}

uint64_t count_of_line(const FlowGraph& graph, const std::set<size_t>& its_blocks) {
  uint64_t arrivals = 0;
  uint64_t from_itself = 0;
  InnerEdges edges;
  for (const size_t block : its_blocks) {
    arrivals += graph.blocks()[block].count;
    for (const FlowGraph::Edge& edge : graph.blocks()[block].successors) {
      if (!its_blocks.contains(edge.to)) continue;
      from_itself += edge.count;
      edges[block].push_back(edge);
    }
  }
  uint64_t count = arrivals - std::min(arrivals, from_itself);
  std::set<size_t> exhausted;
  for (const size_t block : its_blocks) {
    while (!exhausted.contains(block)) count += cancel_a_cycle(block, edges, exhausted);
  }
  return count;
}

}  // namespace

FileLine with_whole_path(const SourceLine& source) {
  const bool is_plain = source.file.starts_with('/') && source.file.find("/.") == std::string::npos;
  if (is_plain) return {source.file, source.line};
  return {(std::filesystem::path(source.build_folder) / source.file).lexically_normal(),
          source.line};
}

void add_line_counts(const FlowGraph& graph,
                     const std::function<std::vector<FileLine>(size_t)>& lines_of,
                     LineCounts& lines) {
  std::map<LineFigures*, std::set<size_t>> blocks_by_line;
  for (size_t block = 0; block < graph.blocks().size(); ++block) {
    for (size_t index = graph.blocks()[block].first; index < graph.blocks()[block].end; ++index) {
      for (const FileLine& line : lines_of(index)) {
        LineFigures& figures = lines[line];
        figures.insns += graph.instructions()[index].count;
        figures.ns += graph.instructions()[index].ns;
        blocks_by_line[&figures].insert(block);
      }
    }
  }
  for (const auto& [figures, blocks] : blocks_by_line)
    figures->count += count_of_line(graph, blocks);
}

}  // namespace pt2calls
