#include "analysis/comparison.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace pt2calls {
namespace {

// Whether the number of calls explains nearly all of a path's change.
bool has_changed_with_its_calls(const Comparison::Sides& sides, Quantity quantity) {
  constexpr double kMostUnexplained = 0.2;
  if (sides[0].calls == sides[1].calls || sides[0].calls == 0) return false;
  const auto before = static_cast<double>(amount_of(sides[0].total, quantity));
  const auto after = static_cast<double>(amount_of(sides[1].total, quantity));
  const double expected =
      before * static_cast<double>(sides[1].calls) / static_cast<double>(sides[0].calls);
  return std::abs(after - expected) <= kMostUnexplained * std::abs(after - before);
}

void add_paths(const MergedCalls& calls, size_t side, PerId<FunctionId, size_t>& pairs,
               absl::flat_hash_map<std::pair<size_t, size_t>, size_t>& known,
               std::vector<Comparison::Path>& paths) {
  std::vector<size_t> merged{0};
  for (uint32_t id = 1; id < calls.nodes().size(); ++id) {
    const MergedCalls::Node& node = calls.nodes()[PathId{id}];
    const size_t parent = merged[index_of(node.parent)];
    const auto [entry, is_new] =
        known.try_emplace(std::pair(parent, pairs[node.function]), paths.size());
    if (is_new) {
      paths[parent].children.push_back(paths.size());
      paths.push_back({pairs[node.function], parent});
    }
    Comparison::Side& figures = paths[merged.emplace_back(entry->second)].sides[side];
    figures.has_run = true;
    figures.has_guess |= node.has_guess;
    figures.calls += node.calls;
    figures.self += {node.ns, node.insns};
  }
}

}  // namespace

Comparison compare(const std::array<const ComparedRun*, 2>& runs,
                   const std::function<std::string(size_t side, ModuleId)>& module_name) {
  std::map<std::pair<std::string, std::string>,
           std::vector<std::pair<size_t, const FunctionTotals*>>>
      by_name;
  for (size_t side = 0; side < runs.size(); ++side) {
    for (const FunctionTotals* row : runs[side]->profile().rows())
      by_name[{runs[side]->name_of(row->function),
               module_name(side, runs[side]->context().code.functions[row->function].module)}]
          .emplace_back(side, row);
  }

  Comparison comparison{.paths = std::vector<Comparison::Path>(1)};
  std::array<PerId<FunctionId, size_t>, 2> pairs;
  for (const auto& [names, rows] : by_name) {
    Comparison::Pair& pair =
        comparison.functions.emplace_back(Comparison::Pair{names.first, names.second});
    for (const auto& [side, row] : rows) {
      pairs[side][row->function] = comparison.functions.size() - 1;
      Comparison::Side& figures = pair.sides[side];
      figures.has_run = true;
      figures.has_guess |= row->has_guess;
      figures.calls += row->calls;
      figures.total += row->total;
      figures.self += row->self;
      comparison.paths.front().sides[side].total.off_cpu_ns += row->self.off_cpu_ns;
    }
  }

  absl::flat_hash_map<std::pair<size_t, size_t>, size_t> known;
  for (size_t side = 0; side < runs.size(); ++side)
    add_paths(runs[side]->paths(), side, pairs[side], known, comparison.paths);
  for (size_t index = comparison.paths.size(); index-- > 0;) {
    Comparison::Path& path = comparison.paths[index];
    std::ranges::sort(path.children, {},
                      [&](size_t child) { return comparison.paths[child].function; });
    for (size_t side = 0; index > 0 && side < runs.size(); ++side) {
      Comparison::Side& whole = comparison.paths.front().sides[side];
      comparison.paths[path.parent].sides[side].total += path.sides[side].total +=
          path.sides[side].self;
      whole.calls += path.sides[side].calls;
      whole.has_guess |= path.sides[side].has_guess;
    }
  }
  return comparison;
}

std::vector<Comparison::Cause> Comparison::causes(Quantity quantity) const {
  std::vector<Cause> found;
  for (std::vector<size_t> pending = paths.front().children; !pending.empty();) {
    const size_t index = pending.back();
    pending.pop_back();
    const Sides& sides = paths[index].sides;
    const Cause::Kind kind = !sides[0].has_run                             ? Cause::Kind::kNew
                             : !sides[1].has_run                           ? Cause::Kind::kVanished
                             : has_changed_with_its_calls(sides, quantity) ? Cause::Kind::kCalls
                                                                           : Cause::Kind::kOwnCode;
    const int64_t change =
        change_of(sides, kind == Cause::Kind::kOwnCode ? &Side::self : &Side::total, quantity);
    if (change != 0) found.push_back({index, kind, change});
    if (kind == Cause::Kind::kOwnCode)
      pending.insert(pending.end(), paths[index].children.begin(), paths[index].children.end());
  }
  std::ranges::stable_sort(found, std::greater(),
                           [](const Cause& cause) { return std::abs(cause.change); });
  return found;
}

}  // namespace pt2calls
