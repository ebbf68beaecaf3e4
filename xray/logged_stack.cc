// XRay logs nothing when an exception or a longjmp leaves a frame:
//
//   enter main, enter thrower, enter work, exit work, exit main
//
// main's exit shows that thrower was left, but not when, so work may be a callee of either. The
// code decides: if only main can call work, thrower ended before it. If both can, work goes to the
// one that is nearer to it, as a guess. When thrower ended is always a guess.

#include "xray/logged_stack.h"

#include <algorithm>

namespace pt2calls::xray {

CallerEvidence::Verdict CallerEvidence::of(FunctionId caller, FunctionId callee) {
  const auto [verdict, is_new] = verdicts_.try_emplace(std::pair(caller, callee));
  if (!is_new) return verdict->second;
  const Function& from = symbolizer_.tables().functions[caller];
  const Function& to = symbolizer_.tables().functions[callee];
  Image& image = symbolizer_.image(from.module);
  if (!image.file().elf || !symbolizer_.image(to.module).file().elf) return verdict->second;
  const auto target = from.module == to.module ? std::optional(to.entry) : std::nullopt;
  return verdict->second = {
             image.may_reach(from.entry, target),
             image.frames_between(from.entry, target, Ways::kCallbacks).value_or(UINT32_MAX)};
}

// Most frames that stay open are those of a thread that was still running or that called exit. So
// one is closed only on good evidence: an outer frame makes this call itself, and either the top
// frame cannot, or the outer frame's last such call has never returned.
bool LoggedStack::shows_top_was_left(size_t caller, FunctionId callee,
                                     CallerEvidence& evidence) const {
  return evidence.of(entries_[caller].function, callee).frames_between == 0 &&
         (!evidence.of(entries_.back().function, callee).is_possible ||
          (entries_[caller + 1].function == callee &&
           evidence.of(entries_.back().function, callee).frames_between > 1));
}

[[gnu::noinline]] LoggedStack::Placement LoggedStack::choose_caller(FunctionId callee,
                                                                    CallerEvidence& evidence) {
  // A deep recursion must not make each call cost its depth.
  constexpr size_t kMostCandidates = 64;
  const size_t top = entries_.size() - 1;
  const size_t base = entries_[top].base;
  size_t caller = top;
  size_t possible_callers = 0;
  const auto verdict_on = [&](size_t index) {
    return evidence.of(entries_[index].function, callee);
  };
  const auto consider = [&](size_t index) {
    possible_callers += verdict_on(index).is_possible ? 1 : 0;
    for (const FunctionId closed : entries_[index].closed_above)
      possible_callers += evidence.of(closed, callee).is_possible ? 1 : 0;
    if (verdict_on(index).frames_between < verdict_on(caller).frames_between) caller = index;
  };
  for (size_t index = top; index > base && top - index < kMostCandidates; --index) consider(index);
  consider(base);

  if (entries_[top].fate == Fate::kStaysOpen &&
      (caller == top || !shows_top_was_left(caller, callee, evidence))) {
    caller = top;
    if (entries_[top].closed_above.empty()) return {};
    possible_callers = 0;
    consider(top);
  }
  const bool is_guess =
      possible_callers != 1 || !verdict_on(caller).is_possible || top - base > kMostCandidates;
  std::vector<FunctionId>& closed = entries_[caller].closed_above;
  for (size_t index = caller + 1; index <= top; ++index) {
    if (std::ranges::count(closed, entries_[index].function) == 0)
      closed.push_back(entries_[index].function);
  }
  return {top - caller, is_guess};
}

void LoggedStack::push(const Frame& frame) {
  const size_t base =
      frame.fate == Fate::kExits || empty() ? entries_.size() : entries_.back().base;
  // The log's exits go to the innermost call of a function, but the exception may have left the
  // inner calls and not the outer one.
  const bool is_guess = frame.is_guess || frame.fate == Fate::kIsSkipped ||
                        (skipped_ > 0 && counts_of(frame.function).skipped > 0);
  Entry& entry = entries_.emplace_back();
  entry.function = frame.function;
  entry.fate = frame.fate;
  entry.is_guess = is_guess;
  entry.base = base;
  skipped_ += frame.fate == Fate::kIsSkipped ? 1 : 0;
}

LoggedStack::Frame LoggedStack::pop() {
  const Frame frame = static_cast<const Frame&>(entries_.back());
  entries_.pop_back();
  const uint32_t skipped = frame.fate == Fate::kIsSkipped ? 1 : 0;
  skipped_ -= skipped;
  if (counted_ > entries_.size()) [[unlikely]] {
    Counts& counts = counts_[frame.function];
    counts = {counts.open - 1, counts.skipped - skipped};
    --counted_;
  }
  return frame;
}

[[gnu::noinline]] LoggedStack::Counts LoggedStack::counts_of(FunctionId function) {
  for (; counted_ < entries_.size(); ++counted_) {
    Counts& counts = counts_[entries_[counted_].function];
    ++counts.open;
    counts.skipped += entries_[counted_].fate == Fate::kIsSkipped ? 1 : 0;
  }
  const auto counts = counts_.find(function);
  return counts == counts_.end() ? Counts{} : counts->second;
}

}  // namespace pt2calls::xray
