// The returns before the next gap show only the inner frames at a start. The outer ones show later,
// perhaps many gaps on. Going back from the end of the trace hands them to each earlier start.
//
//   start in c, return into b, gap       expects main and a, because b is open after the gap too
//   start in b, return into a, gap       expects main, because a is open after the gap too
//   start in a, return into main

#include "calltree/expected_callers.h"

#include <algorithm>
#include <vector>

namespace pt2calls {
namespace {

// The frames at a start, outermost first, each with the node that says where it is.
struct LaterStack {
  std::vector<Frame> frames;
  std::vector<CallerId> nodes;
  Progress edge;
};

// Returns the node of the innermost frame that may be older than the gap before the start.
CallerId link_own_frames(LaterFacts& facts, const UnknownStackStart& start,
                         const CodeTables& code) {
  CallerId node = start.expected_caller;
  for (size_t i = start.callers.size(); i-- > 0;)
    node = facts.add_expected_caller({.caller = start.callers[i], .outer = node});
  if (code.sites[start.site].is_entry) return node;
  return facts.add_expected_caller(
      {.caller = {.site = start.site, .open_until = start.open_until}, .outer = node});
}

void list_frames(const LaterFacts& facts, CallerId innermost, size_t most, const CodeTables& code,
                 LaterStack& stack) {
  stack.frames.clear();
  stack.nodes.clear();
  for (CallerId id = innermost; id != kNoCaller && stack.nodes.size() < most;) {
    const ExpectedCaller node = facts.expected_caller(id);
    if (!stack.frames.empty() && node.caller.by_return)
      stack.frames.back().return_site = node.caller.site;
    stack.frames.push_back({.function = code.sites[node.caller.site].function,
                            .life_bound = node.caller.open_until,
                            .last_seen = node.first_seen});
    stack.nodes.push_back(id);
    id = node.outer;
  }
  std::ranges::reverse(stack.frames);
  std::ranges::reverse(stack.nodes);
}

// Gives a start the callers of the outermost frame that its stretch ended with.
void inherit_callers(StartId start, const GapSide& earlier, const LaterStack& later,
                     LaterFacts& facts, CodeFacts& code_facts) {
  const StackAlignment fit = earlier.frames.empty()
                                 ? StackAlignment{later.frames.size(), 0}
                                 : align_stacks({later.frames, later.edge}, {earlier}, code_facts);
  if (fit.kept == 0) return;
  if (fit.shared > 0 && fit.shared <= fit.kept) {
    const ExpectedCaller same = facts.expected_caller(later.nodes[fit.kept - fit.shared]);
    facts.set_outermost_open_until(start, same.caller.open_until);
    facts.set_expected_caller(start, same.outer);
    return;
  }
  ExpectedCaller node = facts.expected_caller(later.nodes[fit.kept - 1]);
  node.caller.by_return = false;
  node.first_seen = GapSide{later.frames, later.edge}.last_sight_of(fit.kept - 1);
  facts.set_expected_caller(start, facts.add_expected_caller(node));
}

}  // namespace

void CallerCarrier::note_gap(StartId start, const GapSide& before) {
  ends_.grow_to(size_t{index_of(start)} + 1);
  ends_.set(index_of(start), {calls_.size(), calls_.size() + before.frames.size(), before.edge});
  for (const Frame& frame : before.frames)
    calls_.push_back({frame.function, frame.return_site, frame.life_bound});
}

void CallerCarrier::carry_back(LaterFacts& facts, const CodeTables& code,
                               CodeFacts& code_facts) const {
  // The stacks on both sides of a gap can be aligned if at most this many calls began in it.
  constexpr size_t kMostNewFrames = 32;
  std::vector<Frame> earlier;
  LaterStack later;
  for (auto start = static_cast<uint32_t>(ends_.size()); start-- > 0;) {
    const StretchEnd end = ends_[start];
    if (!end.next_start) continue;
    earlier.clear();
    for (size_t i = end.first_call; i < end.end_call; ++i) {
      const OpenCall call = calls_[i];
      earlier.push_back(
          {.function = call.function, .return_site = call.return_site, .life_bound = call.since});
    }
    list_frames(facts, link_own_frames(facts, facts.start(*end.next_start), code),
                earlier.size() + kMostNewFrames, code, later);
    later.edge = facts.beginning_of(*end.next_start);
    inherit_callers(StartId{start}, {earlier, end.at}, later, facts, code_facts);
  }
}

std::vector<RevealedCaller> LaterFacts::expected_callers_of(const UnknownStackStart& start,
                                                            size_t most) const {
  std::vector<RevealedCaller> callers;
  for (CallerId id = start.expected_caller; id != kNoCaller && callers.size() < most;) {
    const ExpectedCaller node = expected_caller(id);
    if (node.first_seen != Progress::max()) break;
    callers.push_back(node.caller);
    id = node.outer;
  }
  return callers;
}

}  // namespace pt2calls
