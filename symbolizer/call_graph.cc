#include "symbolizer/call_graph.h"

#include <algorithm>

#include "symbolizer/library_functions.h"
#include "symbolizer/sweep.h"

namespace pt2calls {
namespace {

constexpr uint32_t kDeepestSearch = 2;
constexpr size_t kMostFunctionsAtOneDepth = 500;
// An indirect call can lead anywhere, so it is weaker evidence than a direct call.
constexpr uint32_t kFramesForPointer = 2;
// The estimate for a callee that the search did not reach, though a longer path may exist.
constexpr uint32_t kFramesForNoKnownWay = 7;

}  // namespace

const CallGraph::Exits& CallGraph::exits_of(LinkAddress entry) {
  const auto [found, is_new] = exits_.try_emplace(entry);
  Exits& exits = found->second;
  if (!is_new || file_.bytes_from(entry).empty()) return exits;
  const auto is_in_plt = [&](LinkAddress address) {
    return std::ranges::any_of(file_.sections(), [&](const ElfSection& section) {
      return address >= section.start() && address < section.end() && is_plt(section);
    });
  };
  const LinkAddress end = functions_.piece_at(entry).end;
  for (const SweptInstruction& instruction : sweep(file_, entry, end)) {
    if (instruction.flow == Flow::kIndirectCall) exits.calls_through_pointer = true;
    const bool is_jump = instruction.flow == Flow::kJump || instruction.flow == Flow::kConditional;
    const LinkAddress target = instruction.target();
    if (instruction.flow == Flow::kCall || (is_jump && (target < entry || target >= end)))
      exits.targets.push_back(target);
  }
  std::ranges::sort(exits.targets);
  exits.targets.erase(std::ranges::unique(exits.targets).begin(), exits.targets.end());
  exits.calls_through_plt = std::ranges::any_of(exits.targets, is_in_plt);
  return exits;
}

std::optional<uint32_t> CallGraph::search(LinkAddress caller, std::optional<LinkAddress> callee,
                                          Ways ways) {
  if (const Exits& own = exits_of(caller); own.targets.empty() && !own.calls_through_pointer)
    return std::nullopt;
  uint32_t fewest = kFramesForNoKnownWay;
  std::vector<LinkAddress> reached{caller};
  for (uint32_t depth = 0; depth <= kDeepestSearch && depth < fewest; ++depth) {
    std::vector<LinkAddress> next;
    for (const LinkAddress function : reached) {
      const Exits& exits = exits_of(function);
      if (callee ? std::ranges::binary_search(exits.targets, *callee)
                 : exits.calls_through_plt && ways != Ways::kDirect)
        return depth;
      // A library can call back.
      if ((exits.calls_through_pointer && ways >= Ways::kPointers) ||
          (exits.calls_through_plt && ways == Ways::kCallbacks))
        fewest = std::min(fewest, depth + kFramesForPointer);
      if (next.size() < kMostFunctionsAtOneDepth)
        next.insert(next.end(), exits.targets.begin(), exits.targets.end());
    }
    reached = std::move(next);
  }
  if (fewest == kFramesForNoKnownWay && ways == Ways::kDirect && cannot_lead_to(caller, callee))
    return std::nullopt;
  return fewest;
}

// This lists all functions that direct calls lead to. If they are too many, it cannot tell.
bool CallGraph::cannot_lead_to(LinkAddress caller, std::optional<LinkAddress> callee) {
  const auto [known, is_new] = all_callees_.try_emplace(caller);
  std::optional<std::vector<LinkAddress>>& reached = known->second;
  if (is_new) {
    constexpr size_t kMostFunctions = 300;
    reached.emplace(1, caller);
    for (size_t next = 0; next < reached->size() && reached->size() <= kMostFunctions; ++next) {
      for (const LinkAddress target : exits_of((*reached)[next]).targets) {
        if (std::ranges::count(*reached, target) == 0) reached->push_back(target);
      }
    }
    if (reached->size() > kMostFunctions) reached.reset();
  }
  return reached && (!callee || std::ranges::count(*reached, *callee) == 0);
}

std::optional<uint32_t> CallGraph::frames_between(LinkAddress caller,
                                                  std::optional<LinkAddress> callee, Ways ways) {
  const auto [answer, is_new] =
      answers_.try_emplace({caller, callee.value_or(LinkAddress::max()), ways});
  if (is_new) answer->second = search(caller, callee, ways);
  return answer->second;
}

bool CallGraph::is_stack_switch(LinkAddress entry) {
  const auto [answer, is_new] = is_switch_.try_emplace(entry);
  if (is_new && !file_.bytes_from(entry).empty()) {
    Function function = functions_.describe(entry).function;
    stand_in_for_target(function);
    answer->second = function.role == Role::kSwapsStack;
  }
  return answer->second;
}

bool CallGraph::may_switch_stacks(LinkAddress entry) {
  constexpr size_t kMostFunctions = 300;
  if (!names_a_switch_) names_a_switch_ = names_a_stack_switch(file_);
  if (!*names_a_switch_) return false;
  if (const auto known = leads_to_switch_.find(entry); known != leads_to_switch_.end())
    return known->second;
  std::vector<LinkAddress> reached{entry};
  for (size_t next = 0; next < std::min(reached.size(), kMostFunctions); ++next) {
    if (is_stack_switch(reached[next])) return leads_to_switch_[entry] = true;
    for (const LinkAddress target : exits_of(reached[next]).targets) {
      if (reached.size() < kMostFunctions && std::ranges::count(reached, target) == 0)
        reached.push_back(target);
    }
  }
  return leads_to_switch_[entry] = false;
}

bool CallGraph::may_reach(LinkAddress caller, std::optional<LinkAddress> callee) {
  return search(caller, callee, Ways::kPointers).value_or(kFramesForNoKnownWay) <
         kFramesForNoKnownWay;
}

}  // namespace pt2calls
