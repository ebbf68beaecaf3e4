// A call into a file that we lack is a gap, but one that usually leaves the stack as it was. Its
// frame stays open until the decoder finds known code again, and that place says what has happened.
//
//   call qsort, gap                  sort > qsort, in the missing file
//   start at compare's entry         sort > qsort > compare, a callback
//   return into the missing file     sort > qsort
//   start at qsort's return address  sort
//
// A start anywhere else means that the decoder has missed the return, and that known code has run
// unseen. Even then most frames are safe. A return can be missed only if it is compressed, and the
// processor compresses none across a sync point or a visit to the kernel. So only the frames that
// opened since the last of those may have ended, and the thread is looked for among them. If it is
// in none of them, calls were missed too, and the later returns say which.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include "calltree/later_facts.h"
#include "calltree/rules.h"

namespace pt2calls {
namespace {

bool is_missing(StackBuilder& stacks, const Frame& frame) {
  return stacks.role_of(frame.function) == Role::kMissing;
}

void doubt_young_frames(StackBuilder& stacks) {
  std::vector<Frame>& frames = stacks.frames();
  for (auto frame = frames.rbegin();
       frame != frames.rend() && !frame->has_stopped && !frame->is_outermost; ++frame)
    frame->may_have_ended = frame->may_be_later_call = true;
}

// The thread runs in the frame at `index`, so its known callers are still there too.
Verdict go_on_in(StackBuilder& stacks, size_t index) {
  stacks.exit_to(index + 1, ViaKind::kGap);
  std::vector<Frame>& frames = stacks.frames();
  for (auto frame = frames.rbegin(); frame != frames.rend() && frame->may_have_ended; ++frame) {
    frame->may_have_ended = false;
    if (frame->has_unknown_caller) break;
  }
  return {};
}

// The frame in which the thread has arrived, among those that are not known to be open still.
std::optional<size_t> near_frame_for(StackBuilder& stacks, const Transfer& arrival,
                                     bool has_returned) {
  const std::vector<Frame>& frames = stacks.frames();
  for (size_t index = frames.size(); index-- > 0;) {
    const Frame& frame = frames[index];
    if (has_returned && index > 0 && frame.return_site == arrival.to) return index - 1;
    const bool may_have_returned = has_returned && !frame.may_have_ended &&
                                   (frame.return_site == kNoSite || frame.may_be_later_call);
    const bool has_left_recursion =
        may_have_returned && index > 0 && frames[index - 1].function == arrival.function;
    if (frame.function == arrival.function && !has_left_recursion) return index;
    if (frame.may_have_ended) continue;
    if (!may_have_returned) break;
    has_returned = false;
  }
  return std::nullopt;
}

// An exception, a longjmp or an earlier wrong guess can leave any number of false frames. A
// function that does not recurse shows where the thread is all the same.
std::optional<size_t> only_frame_of(StackBuilder& stacks, FunctionId function) {
  const std::optional<size_t> index = innermost_frame_of(stacks.stack(), function);
  if (!index || stacks.thread().recursive_functions.contains(function)) return std::nullopt;
  const auto last = stacks.thread().last_enters.find(function);
  if (last == stacks.thread().last_enters.end() || last->second == stacks.frames()[*index].since)
    return index;
  stacks.thread().recursive_functions.insert(function);
  return std::nullopt;
}

// A call through a pointer after a missed return looks just like a callback, until it returns.
void learn_true_caller(StackBuilder& stacks, const Transfer& ret) {
  ThreadState& thread = stacks.thread();
  const Frame& top = stacks.frames().back();
  const auto callee = thread.unseen_callees.extract(stacks.frames().size() - 1);
  if (!callee || !top.has_unknown_caller || top.return_site != kNoSite) return;
  if (stacks.role_of(ret.function) == Role::kMissing) {
    thread.true_callers.erase(callee.mapped());
    thread.callbacks.insert(callee.mapped());
  } else {
    thread.callbacks.erase(callee.mapped());
    thread.true_callers[callee.mapped()] = ret.function;
  }
}

// The index of the nearest frame that can be running now and has called the function before.
std::optional<size_t> frame_of_true_caller(StackBuilder& stacks, FunctionId callee) {
  const auto caller = stacks.thread().true_callers.find(callee);
  if (caller == stacks.thread().true_callers.end()) return std::nullopt;
  const std::vector<Frame>& frames = stacks.frames();
  for (size_t index = frames.size(); index-- > 0;) {
    if (frames[index].function == caller->second) return index;
    if (!frames[index].may_have_ended) break;
  }
  return std::nullopt;
}

// How many frames lie up to the likeliest caller. Each choice is scored in bits of surprise. A
// frame that has lasted long is unlikely to have ended just now.
size_t count_likely_callers(StackBuilder& stacks, FunctionId callee, ViaKind via) {
  if (const auto caller = frame_of_true_caller(stacks, callee)) return *caller + 1;
  // The decoder finds its way again at the next indirect branch, so it can miss only direct ones.
  const Ways ways = via == ViaKind::kCall ? Ways::kPointers : Ways::kDirect;
  constexpr double kInsnsUnseen = 200;
  constexpr double kBitsForReturn = 0.5;
  const std::vector<Frame>& frames = stacks.frames();
  size_t kept = frames.size();
  double fewest_bits = std::numeric_limits<double>::infinity();
  double bits_for_ends = 0;
  for (size_t count = frames.size(); count > 0 && bits_for_ends < fewest_bits; --count) {
    const Frame& caller = frames[count - 1];
    const std::optional<uint32_t> between =
        is_missing(stacks, caller) && caller.may_have_ended &&
                (via != ViaKind::kCall || caller.makes_no_callbacks)
            ? std::nullopt
            : stacks.facts().frames_between(caller.function, callee, ways);
    if (between && bits_for_ends + *between < fewest_bits) {
      fewest_bits = bits_for_ends + *between;
      kept = count;
    }
    if (!caller.may_have_ended) break;
    const auto age =
        static_cast<double>(stacks.progress() - std::min(stacks.progress(), caller.opened_at));
    bits_for_ends = (kBitsForReturn * static_cast<double>(frames.size() - count + 1)) +
                    std::log2(1 + (age / kInsnsUnseen));
  }
  return kept;
}

// `has_returned` is set if a return that we have not yet matched to a frame led to `arrival`.
Verdict find_frame_for(StackBuilder& stacks, const Transfer& arrival, bool has_returned) {
  const std::vector<Frame>& frames = stacks.frames();
  if (const auto index = near_frame_for(stacks, arrival, has_returned))
    return go_on_in(stacks, *index);
  if (const auto index = only_frame_of(stacks, arrival.function)) return go_on_in(stacks, *index);
  if (has_returned) {
    const Frame& top = frames.back();
    if (frames.size() == 1 && top.return_site == kNoSite && !top.is_outermost)
      return come_back_to_unseen(stacks, arrival, true);
    // The return may also be that of a frame which we never saw.
    if (frames.size() > 1 && (top.return_site == kNoSite || top.may_be_later_call) &&
        stacks.facts().frames_between(arrival.function, top.function, Ways::kDirect).value_or(2) <
            2)
      stacks.exit(ViaKind::kGap);
  }
  return {Verdict::Kind::kUnseenCall};
}

}  // namespace

void enter_unseen_call(StackBuilder& stacks, const Transfer& arrival,
                       const UnknownStackStart* later) {
  const bool is_called = arrival.kind == TransferKind::kStart && stacks.site(arrival.to).is_entry &&
                         !stacks.facts().is_landing_pad(arrival.to);
  const ViaKind via = is_called ? ViaKind::kCall : ViaKind::kInferred;
  std::vector<Frame> fresh =
      frames_of(stacks, arrival.to, {},
                later == nullptr ? std::span<const RevealedCaller>() : later->callers);
  fresh.front().has_unknown_caller = fresh.back().is_guess = true;
  fresh.back().function = arrival.function;
  const std::optional<size_t> caller = later != nullptr && later->bridge.kept
                                           ? find_kept_frame(stacks, *later->bridge.kept)
                                           : std::nullopt;
  stacks.exit_to(caller ? *caller + 1
                        : count_likely_callers(stacks, fresh.front().function,
                                               fresh.size() == 1 ? via : ViaKind::kInferred),
                 ViaKind::kGap);
  stacks.thread().unseen_callees[stacks.frames().size()] = fresh.front().function;
  enter_unseen(stacks, fresh, via);
}

bool makes_no_callbacks(const Function& stub) {
  constexpr auto kBeginnings = std::to_array<std::string_view>(
      {"malloc@",        "calloc@",        "realloc@",          "free@",          "posix_memalign@",
       "aligned_alloc@", "__cxa_atexit@",  "__errno_location@", "memchr@",        "memcmp@",
       "memcpy@",        "memmove@",       "memset@",           "strchr@",        "strcmp@",
       "strcpy@",        "strlen@",        "strncmp@",          "strncpy@",       "strrchr@",
       "strstr@",        "pthread_mutex_", "pthread_cond_",     "pthread_rwlock_"});
  return std::ranges::any_of(
      kBeginnings, [&](std::string_view beginning) { return stub.name.starts_with(beginning); });
}

void lose_return_in_missing_code(StackBuilder& stacks) {
  // A frame from before the last sync point cannot have made a compressed return, so a later call
  // of its function was missed.
  const Frame& top = stacks.frames().back();
  if (!top.has_stopped || top.return_site == kNoSite) stacks.exit(ViaKind::kReturn);
}

bool wait_in_missing_code(StackBuilder& stacks) {
  ThreadState& thread = stacks.thread();
  if (thread.phase != ThreadState::Phase::kRunning || stacks.frames().empty()) return false;
  thread.phase = ThreadState::Phase::kInMissingCode;
  thread.has_missed_code = true;
  // The return that ends the gap could be that of a later call from the same place.
  mark_frames_across_gap(stacks);
  return true;
}

Verdict come_back_from_missing_code(StackBuilder& stacks, const Transfer& start) {
  stacks.thread().phase = ThreadState::Phase::kRunning;
  const std::vector<Frame>& frames = stacks.frames();
  // A callback that ends with a tail call into missing code has returned unseen.
  size_t index = frames.size() - 1;
  while (index > 0 && frames[index].return_site == kNoSite && is_missing(stacks, frames[index]) &&
         is_missing(stacks, frames[index - 1]))
    --index;
  stacks.exit_to(index + 1, ViaKind::kGap);
  if (stacks.site(start.to).is_program_entry) {
    // The loader has returned from all its calls, and jumps to the program.
    stacks.exit_to(1, ViaKind::kGap);
    tail_call(stacks, start);
    return {};
  }
  const bool is_pad = stacks.facts().is_landing_pad(start.to);
  if (stacks.site(start.to).is_entry && !is_pad) {
    doubt_young_frames(stacks);
    // If the decoder has missed the return from missing code, it was known code that made this
    // call. That is not asked again of a function that has proved to be a callback.
    if (!stacks.thread().callbacks.contains(start.function)) return {Verdict::Kind::kUnseenCall};
    enter_unseen_call(stacks, start, nullptr);
    return {};
  }
  if (frames.back().return_site == start.to && is_missing(stacks, frames.back()) && !is_pad &&
      frames.size() > 1) {
    stacks.exit(ViaKind::kReturn);
    return go_on_in(stacks, frames.size() - 1);
  }
  doubt_young_frames(stacks);
  if (const auto catcher = is_pad ? frame_that_catches(stacks, start) : std::nullopt)
    return unwind_to(stacks, *catcher);
  // A return that the decoder has had to guess was compressed, and so ended a young frame.
  return find_frame_for(stacks, start,
                        !stacks.thread().is_guessing && stacks.facts().call_before(start.to));
}

std::optional<Verdict> return_near_missing_code(StackBuilder& stacks, const Transfer& ret) {
  const std::vector<Frame>& frames = stacks.frames();
  const Frame& top = frames.back();
  if (!stacks.thread().has_missed_code || top.return_site == ret.to || frames.size() < 2 ||
      top.is_resolver || switches_stacks(switch_made_by(stacks, ret)))
    return std::nullopt;
  learn_true_caller(stacks, ret);
  if (stacks.role_of(ret.function) == Role::kMissing) {
    // A callback returns. If the call that made it is not on the stack, that was missed too.
    const bool is_known = is_missing(stacks, frames.end()[-2]);
    if (!is_known && top.return_site != kNoSite && top.has_stopped) return Verdict{};
    stacks.exit(ViaKind::kReturn);
    return Verdict{};
  }
  mark_frames_across_gap(stacks);
  if (top.return_site != kNoSite && top.has_stopped && !top.may_be_later_call)
    return find_frame_for(stacks, ret, true);
  stacks.exit(ViaKind::kReturn);
  doubt_young_frames(stacks);
  return find_frame_for(stacks, ret, false);
}

}  // namespace pt2calls
