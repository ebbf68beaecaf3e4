#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "decoder/scanned_segment.h"
#include "decoder/turn_search.h"
#include "model/code.h"
#include "sideband/recording.h"

namespace pt2calls {

// Who ran a run, with which mappings, and the period that it must lie in.
struct Placement {
  ThreadId thread = Timeline::kUnknownThread;
  const Epoch* epoch = nullptr;
  PerfTime from;
  PerfTime until = PerfTime::max();
  uint64_t off_cpu_ns = 0;

  [[nodiscard]] bool is_same_turn_as(const Placement& other) const {
    return thread == other.thread && from == other.from;
  }
};

// Gives the runs of one segment to threads, in order.
class RunPlacer {
 public:
  RunPlacer(const Recording& recording, const TraceStream& stream);

  // Where the trace has no time, the kernel's stops tell who ran at this position in the buffer.
  // Returns a time that orders the runs of different CPUs.
  PerfTime move_to(uint64_t position);

  // `resumes_previous` tells whether the run starts where the one before it stopped.
  Placement place(const Run& run, std::span<const TimeAnchor> anchors,
                  const std::function<bool(const Placement& previous)>& resumes_previous);

  // Notes how the run that was placed last went.
  void outline_last_run(const RunOutline& outline);
  // Looks at all runs together, which matters only if some were uncertain. If that gives any to
  // another turn this returns true, and place() then starts again with the first and gives those.
  bool reconsider(CodeFacts& facts);

  // Whose turn some of the kernel's code belongs to. It also runs between the records of a switch,
  // and then belongs to the earlier turn if it ends that.
  [[nodiscard]] Placement place_kernel_code(PerfTime from, PerfTime until, bool ends_turn) const;

  // The threads that ran on this stream's CPU at some time in the period.
  [[nodiscard]] std::vector<Placement> turns_between(PerfTime from, PerfTime until) const;

  // Runs that the time stamps left between two threads.
  [[nodiscard]] uint64_t uncertain_runs() const { return uncertain_runs_; }

 private:
  struct PlacedRun {
    Placement placement;
    Address start;
    PerfTime from;
    PerfTime until;
  };

  Placement guess(const PlacedRun& run,
                  const std::function<bool(const Placement& previous)>& resumes_previous);
  [[nodiscard]] bool is_in_turn(const Placement& placement, size_t turn) const;
  [[nodiscard]] std::span<const Slice> slices_between(PerfTime from, PerfTime until) const;
  void add_candidates(const Slice& slice, Address start, PerfTime from, PerfTime until);
  [[nodiscard]] Placement last_resort(Address start, PerfTime time) const;

  const Recording& recording_;
  std::span<const TraceStop> stops_;
  bool has_time_;
  Slice whole_stream_;  // Serves where nothing says when threads switch.
  std::span<const Slice> slices_;
  std::vector<Placement> candidates_;
  std::optional<Placement> previous_;
  uint64_t uncertain_runs_ = 0;
  std::vector<PlacedRun> placed_;
  std::vector<RunOutline> outlines_;  // One for each of those.
  std::optional<size_t> next_reconsidered_;
};

// Zero if the recording has no clock. Tsc::max() stays the end of time.
PerfTime perf_time_of(Tsc time, const TraceConfig& config);

}  // namespace pt2calls
