// A call into missing code usually comes back by a compressed return, which is one "taken" bit
// among those of the code's own branches. Without that bit the walk could go on only at the next
// TIP, and would lose each later return too, because it would not have seen their calls.
//
//   call malloc    1 0 0 1 1 0 1 1 ... TIP
//                  ^     ^ ^   ^ ^          any of these may be its return
//
// The search tries a walk from each of these bits in turn. A wrong walk soon meets a return whose
// bit is 0, or a TIP where the code has none. A wrong walk can also fall into step with the right
// one, and so the calls at the start of the chosen walk are guesses.

#include "decoder/return_search.h"

#include <algorithm>

namespace pt2calls {
namespace {

// How many bits of evidence each observation adds in favor of a walk.
constexpr int kForReturn = 1;
constexpr int kForTip = 3;
constexpr int kForExpectedTarget = 8;
constexpr int kForOtherTarget = -3;
constexpr int kForAbort = -10;  // A call of a function that never returns.

constexpr int kEnoughToGuess = kForTip;
constexpr int kEnoughToBeCertain = 20;
// The limit for all trials of one search together.
constexpr uint32_t kMostBranchesTried = 100'000;

using Merit = std::pair<int, ptrdiff_t>;

}  // namespace

// A walk that writes nothing, and weighs how well it fits the trace.
class ReturnSearch::Trial {
  using Ending = BlockEnding;

 public:
  Trial(ReturnSearch& search, const Place& place, uint32_t branch, uint32_t& branches_left)
      : search_(search),
        place_(place),
        calls_(search.calls_of_trial_),
        branches_left_(branches_left),
        branch_(branch + 1),
        tip_(place.tip) {
    calls_.clear();
  }

  // False if the walk cannot be right.
  bool walk(BlockId first, size_t popped) {
    block_ = &search_.graph_[first];
    popped_ = popped;
    while (state_ == State::kWalking && evidence_ < kEnoughToBeCertain) {
      direct_branches_ += block_->direct_branches;
      if (branches_left_ == 0 || direct_branches_ > kMostBranchesWithoutTrace) return false;
      step();
    }
    return state_ != State::kFailed;
  }

  // Of two walks that fit equally well, the one that leaves fewer calls open is the likelier.
  [[nodiscard]] Merit merit() const { return {evidence_, -std::ssize(calls_)}; }
  [[nodiscard]] bool is_certain() const { return state_ == State::kWalking; }
  [[nodiscard]] uint32_t branch() const { return branch_; }

 private:
  enum class State : uint8_t { kWalking, kOutOfSight, kFailed };

  void follow(const BlockLink& link) { block_ = &search_.graph_[search_.linked(link)]; }
  void push() { calls_.push_back({block_->next.data(), transfer().return_site}); }
  ReturnStack::Entry pop() {
    if (calls_.empty()) return place_.returns.peek(popped_++);
    const ReturnStack::Entry top = calls_.back();
    calls_.pop_back();
    return top;
  }
  [[nodiscard]] const TransferBlock& transfer() const {
    return static_cast<const TransferBlock&>(*block_);
  }
  [[nodiscard]] FunctionId own_function() const {
    return search_.code_.sites[block_->from].function;
  }
  void end(bool fits, int more_evidence) {
    state_ = fits ? State::kOutOfSight : State::kFailed;
    evidence_ += more_evidence;
  }

  void step() {
    const Run& run = place_.run;
    if (branch_ == run.end_branch && run.end == RunEnd::kAtAddress && block_->insns > 0 &&
        search_.graph_.origin_of(*block_).function == target_at(run.end_address).function)
      return end(true, kForExpectedTarget);
    switch (block_->ending) {
      case Ending::kCall:
        if (!search_.can_return(transfer().function)) evidence_ += kForAbort;
        push();
        return follow(block_->next[1]);
      case Ending::kLeave:
      case Ending::kOnward:
      case Ending::kReportInstruction:
      case Ending::kReportScope:
      case Ending::kPatchOrProbe:
        return follow(block_->next[0]);
      case Ending::kConditional:
      case Ending::kReturn:
      case Ending::kIndirectCall:
      case Ending::kIndirectJump:
        return branch_ == run.end_branch ? end(run.end == RunEnd::kLost, 0) : take_branch();
      case Ending::kFar:
        return end(branch_ == run.end_branch && run.end == RunEnd::kSystemCall, kForTip);
      default:
        return end(false, 0);
    }
  }

  const BlockEntry& target_at(Address address) {
    return search_.addresses_.at(address, place_.space);
  }

  void take_branch() {
    --branches_left_;
    direct_branches_ = 0;
    const TracedBranch branch = place_.scanned.branches[branch_++];
    if (branch == TracedBranch::kTip) return take_tip(target_at(tip_++->address));
    if (block_->ending == Ending::kConditional) return follow(block_->next[index_of(branch)]);
    if (block_->ending != Ending::kReturn || branch != TracedBranch::kTaken) return end(false, 0);
    evidence_ += kForReturn;
    const ReturnStack::Entry caller = pop();
    caller.link != nullptr ? follow(*caller.link)
                           : end(caller.is_unknown_caller() || place_.has_lost_calls, 0);
  }

  void take_tip(const BlockEntry& target) {
    const Block& next = search_.graph_[target.block];
    const bool is_missing = next.ending == Ending::kNoCode;
    const bool is_entry = search_.code_.sites[target.site].is_entry;
    if (block_->ending == Ending::kConditional) return end(false, 0);
    if (block_->ending == Ending::kReturn) {
      const ReturnStack::Entry caller = pop();
      if (is_entry || (caller.link != nullptr && caller.site != target.site)) return end(false, 0);
    } else if (block_->ending == Ending::kIndirectCall) {
      if (!is_entry && !is_missing) return end(false, 0);
      push();
    }
    if (is_missing) return go_into_missing_code(target.site);
    const bool stays_in_function =
        !is_entry && (target.function == own_function() ||
                      search_.code_.functions[target.function].role == Role::kLazyBinding);
    if (block_->ending == Ending::kIndirectJump && !is_entry && !stays_in_function)
      return end(false, 0);
    if (is_entry && !search_.can_jump(own_function(), target.function)) return end(false, 0);
    evidence_ += is_entry ? kForTip : kForExpectedTarget;
    block_ = &next;
  }

  // Missing code has indirect branches of its own, so such a TIP alone says little.
  void go_into_missing_code(SiteId target) {
    using Match = WaysIntoMissingCode::Match;
    const Match match = search_.match_way(block_->from, target);
    if (match == Match::kSeen) return end(true, kForExpectedTarget);
    if (search_.leads_to_libc(own_function())) return end(false, 0);
    // A return fits any TIP at all, if its call is not known.
    if (match == Match::kUnknown) return end(true, block_->ending == Ending::kReturn ? 0 : kForTip);
    // A stub always leads to the same place, and two stubs of one file seldom do.
    const bool is_stub = search_.code_.functions[own_function()].role == Role::kPltStub;
    end(!is_stub || match == Match::kOtherBranch, kForOtherTarget);
  }

  ReturnSearch& search_;
  const Place& place_;
  std::vector<ReturnStack::Entry>& calls_;
  uint32_t& branches_left_;
  uint32_t branch_;
  const Tip* tip_;
  const Block* block_ = nullptr;
  uint32_t direct_branches_ = 0;  // Since the last traced one.
  size_t popped_ = 0;             // Of the calls from before the trial.
  int evidence_ = 0;
  State state_ = State::kWalking;
};

WaysIntoMissingCode::Match ReturnSearch::match_way(SiteId branch, SiteId target) {
  using Match = WaysIntoMissingCode::Match;
  if (surveyed_ways_ == nullptr) surveyed_ways_ = &survey_();
  const Match surveyed = surveyed_ways_->match(branch, target, code_);
  if (surveyed == Match::kSeen) return surveyed;
  const Match recent = ways_in_segment_.match(branch, target, code_);
  return recent == Match::kSeen || surveyed == Match::kUnknown ? recent : surveyed;
}

std::optional<ReturnSearch::Found> ReturnSearch::find(const Place& place) {
  const ReturnStack::Entry caller = place.returns.peek(0);
  if (caller.link == nullptr || !can_run(caller.site, place.space)) return std::nullopt;
  const BlockEntry target{linked(*caller.link), caller.site, caller.function};
  const std::vector<TracedBranch>& branches = place.scanned.branches;
  std::optional<Found> best;
  Merit best_merit{kEnoughToGuess - 1, 0};
  uint32_t branches_left = kMostBranchesTried;
  for (uint32_t branch = place.branch;
       branch < place.run.end_branch && branches[branch] != TracedBranch::kTip; ++branch) {
    if (branches[branch] != TracedBranch::kTaken) continue;
    Trial trial(*this, place, branch, branches_left);
    if (!trial.walk(target.block, 1)) continue;
    if (trial.is_certain()) return Found{branch, target, trial.branch()};
    if (trial.merit() <= best_merit) continue;
    best = {branch, target};
    best_merit = trial.merit();
  }
  return best;
}

std::optional<ReturnSearch::Found> ReturnSearch::choose_target(
    const Place& place, std::span<const BlockEntry> targets) {
  std::optional<Found> best;
  Merit best_merit{0, 0};
  uint32_t branches_left = kMostBranchesTried;
  for (const BlockEntry& target : targets) {
    Trial trial(*this, place, place.branch, branches_left);
    if (!can_run(target.site, place.space) || !trial.walk(target.block, 0)) continue;
    if (trial.is_certain()) return Found{place.branch, target, trial.branch()};
    if (trial.merit() <= best_merit) continue;
    best = {place.branch, target};
    best_merit = trial.merit();
  }
  return best;
}

// Missing code often calls back into its caller's file. A wrong walk then tends to end in a stub.
bool ReturnSearch::can_jump(FunctionId from, FunctionId to) {
  const Function& stub = code_.functions[from];
  const Function& target = code_.functions[to];
  if (stub.role != Role::kPltStub || stub.module != target.module ||
      target.role == Role::kLazyBinding)
    return true;
  const auto [answer, is_new] = bindings_.try_emplace({from, to});
  if (is_new)
    answer->second = symbolizer_.image(stub.module).can_be_bound_to(stub.entry, target.entry);
  return answer->second;
}

// The calls that the walk remembers may be those of another process that had this CPU.
bool ReturnSearch::can_run(SiteId site, const AddressSpace& space) const {
  const ModuleId module = code_.functions[code_.sites[site].function].module;
  const std::optional<KernelCode>& kernel = symbolizer_.plan().kernel;
  return (kernel && kernel->includes(module)) || space.may_hold(module);
}

bool ReturnSearch::can_return(FunctionId function) {
  std::optional<bool>& answer = can_return_[function];
  const Function& facts = code_.functions[function];
  if (!answer) answer = symbolizer_.image(facts.module).can_return(facts.entry);
  return *answer;
}

bool ReturnSearch::leads_to_libc(FunctionId function) {
  std::optional<bool>& answer = leads_to_libc_[function];
  if (!answer) answer = symbolizer_.leads_to_libc(function);
  return *answer;
}

BlockId ReturnSearch::linked(const BlockLink& link) {
  const BlockId id = link.load(std::memory_order_acquire);
  return ending_of(id) == BlockEnding::kUnlinked ? graph_.fill(link) : id;
}

}  // namespace pt2calls
