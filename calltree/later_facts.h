#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "calltree/position_map.h"
#include "calltree/stack_builder.h"

namespace pt2calls {

inline constexpr ThreadProgress kEndOfThread{uint64_t{1} << 48};

// A frame that was open already, shown by the thread coming back to it.
struct RevealedCaller {
  SiteId site = kNoSite;
  bool by_return = true;
  // The thread came back by an exception or a longjmp, which may have skipped other frames. If
  // neither flag is set, it came back at the end of a signal handler.
  bool by_unwinding = false;
  ThreadProgress open_until = kEndOfThread;  // The frame closes no earlier than this.
};

// The innermost frame that outlasts a gap. The join has other frames than the look-ahead where it
// knows more, so the frame is described and not counted.
struct KeptFrame {
  FunctionId function{};
  ThreadProgress since;
  uint32_t ended_twins = 0;  // How many frames above it fit that description too.
};

// How the frames of a start go on the stack from before its gap.
struct Bridge {
  std::optional<KeptFrame> kept;
  // How many of its frames began in the gap, if the next one is the kept frame. Otherwise they all
  // did, and so did the expected callers.
  std::optional<uint32_t> begun;
};

// A place where a thread appears at `site` on a stack whose frames are not known.
struct UnknownStackStart {
  SiteId site = kNoSite;
  std::vector<RevealedCaller> callers;  // Innermost first.
  // Further callers, to which the thread comes back only after another gap, so that they are
  // guesses.
  std::vector<RevealedCaller> expected_callers;
  bool expects_kept_frame = false;  // The last of those is the bridge's kept frame.
  Bridge bridge;
  ThreadProgress begins_at;
  ThreadProgress open_until = kEndOfThread;  // Of the innermost frame.
};

enum class StartId : uint32_t {};

// What the rest of the trace says about the places where the stack rules cannot decide. There are
// some facts for each gap and each switch of fibers, so they are kept in pages.
class LaterFacts {
 public:
  static constexpr TracePosition kInnermost = TracePosition::max();

  [[nodiscard]] size_t packed_size() const;
  [[nodiscard]] std::string packed() const;
  static LaterFacts unpacked(std::string_view bytes);

  // `loss` is the transfer that lost the old stack: a gap, a switch of stacks, or a thread's first.
  StartId add_start(TracePosition loss, SiteId site, ThreadProgress begins_at);
  // Adds a caller further out than all that the start has so far.
  void add_caller(StartId id, const RevealedCaller& caller);
  void set_outermost_open_until(StartId id, ThreadProgress until);
  // Adds an expected caller further in than all that the start has so far.
  void add_expected_caller(StartId id, const RevealedCaller& caller, bool is_kept_frame);
  void set_bridge(StartId id, const Bridge& bridge);
  // Records where later returns show an ambiguous longjmp to have landed: at a checkpoint, or at
  // kInnermost.
  void set_landing(TracePosition longjmp, TracePosition landing) {
    landings_.set(longjmp, landing);
  }

  void set_fates(ExcursionFates fates) { fates_ = std::move(fates); }
  // For an excursion that began with a call of `untraced`.
  [[nodiscard]] bool has_dropped_frames(TracePosition left_at, FunctionId untraced) const {
    return fates_.without_return.contains(left_at) && !fates_.recursive.contains(untraced);
  }

  // The result of these two is valid until either is called for another start.
  [[nodiscard]] const UnknownStackStart& start(StartId id) const;
  [[nodiscard]] const UnknownStackStart* start_after(TracePosition loss) const;

  [[nodiscard]] size_t count_callers(StartId id) const { return starts_[index_of(id)].callers; }
  [[nodiscard]] ThreadProgress beginning_of(StartId id) const {
    return starts_[index_of(id)].begins_at;
  }
  [[nodiscard]] std::optional<TracePosition> landing_of(TracePosition longjmp) const {
    return landings_.find(longjmp);
  }
  [[nodiscard]] const std::shared_ptr<PageCache>& pages() const { return pages_; }

 private:
  static constexpr size_t kBytesInMemory = size_t{16} << 20;

  // The callers of different threads arrive interleaved, so those of one start form a linked list.
  struct StoredCaller {
    RevealedCaller caller;
    uint32_t next = 0;
  };
  struct StoredStart {
    SiteId site = kNoSite;
    uint32_t callers = 0;
    uint32_t outermost_caller = 0;
    uint32_t expected_callers = 0;
    uint32_t innermost_expected_caller = 0;
    bool expects_kept_frame = false;
    Bridge bridge;
    ThreadProgress begins_at;
    ThreadProgress open_until = kEndOfThread;
  };

  std::shared_ptr<PageCache> pages_ = std::make_shared<PageCache>(kBytesInMemory);
  PagedVector<StoredStart> starts_{pages_};
  PagedVector<StoredCaller> callers_{pages_};
  PositionMap<StartId> starts_by_loss_{pages_};
  PositionMap<TracePosition> landings_{pages_};
  ExcursionFates fates_;

  mutable UnknownStackStart loaded_;
  mutable std::optional<TracePosition> loaded_after_;
};

// Finding the facts takes the residues of the whole recording, so it waits until one is needed.
using LaterFactsOnDemand = std::function<const LaterFacts&()>;

// The answers to the rules' open questions follow. Each is in the file of the rule that asks.

// unseen_callers.cc
// The frames that a start shows, outermost first.
std::vector<Frame> frames_of(StackBuilder& stacks, SiteId site,
                             std::span<const RevealedCaller> callers = {},
                             std::span<const RevealedCaller> expected = {});
void enter_unseen(StackBuilder& stacks, std::span<const Frame> frames, ViaKind innermost);
// For a thread that has no frames. `lost_at` is the transfer that lost the old ones.
void infer_stack(StackBuilder& stacks, const LaterFacts& facts, SiteId site, TracePosition lost_at,
                 ViaKind innermost = ViaKind::kInferred);

// fibers.cc
void switch_stacks(StackBuilder& stacks, const LaterFactsOnDemand& facts, const Transfer& jump);
// Puts the thread on the stack that the jump lands in. If that is unknown, it leaves it no frames.
void choose_stack_for_longjmp(StackBuilder& stacks, const LaterFactsOnDemand& facts,
                              const Transfer& jump);

// Takes the parked fiber that fits the returns after this transfer, wherever it waits.
std::optional<Stack> take_fiber_by_later_callers(StackBuilder& stacks,
                                                 const LaterFactsOnDemand& facts);

// runtimes/ocaml.cc
void switch_for_effect(StackBuilder& stacks, const LaterFactsOnDemand& facts, const Transfer& jump);

// excursions.cc
void settle_excursion(StackBuilder& stacks, const LaterFacts& facts);

// missing_code.cc
// `later` has the callers that the thread will return to, if they are known.
void enter_unseen_call(StackBuilder& stacks, const Transfer& arrival,
                       const UnknownStackStart* later);

// gaps.cc
// The index of the frame that fits the description best.
std::optional<size_t> find_kept_frame(StackBuilder& stacks, KeptFrame kept);
void close_frames_at_gap(StackBuilder& stacks, const LaterFactsOnDemand& facts);
void open_frames_after_gap(StackBuilder& stacks, const LaterFactsOnDemand& facts,
                           const Transfer& start);

}  // namespace pt2calls
