#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "xray/traced_threads.h"

namespace pt2calls::xray {

// Why a record may be on one side only.
enum class Excuse : uint8_t {
  kNotPatched,
  kNoLogger,
  kInterruptedLogger,
  kBeforeMain,
  kAfterShutdown,
  kNotFlushed,
  kRingWrapped,
  kOutsideRecording,
  kLostTrace,
  kDuplicate,
  kThreshold,
  kMaxDepth,
};
inline constexpr size_t kExcuses = 12;
using ExcuseCounts = std::array<uint64_t, kExcuses>;

// Which differences may be excused. The evidence comes from the trace; the other fields are what
// the user says about XRay's options.
struct Leniency {
  bool trusts_evidence = true;
  bool has_patched_sleds = false;  // Otherwise the recording says nothing of what was patched.
  bool ring_may_have_wrapped = false;
  std::optional<uint64_t> threshold_us;
  std::optional<uint64_t> max_depth;
  std::function<bool(FunctionId)> is_said_to_be_patched;  // Empty if the user has not said.
};

// A place where the trace and the log diverge, and how many records of each are skipped before they
// agree again.
struct Divergence {
  size_t in_trace = 0;
  size_t in_log = 0;
  size_t only_in_trace = 0;
  size_t only_in_log = 0;
};

struct Alignment {
  static constexpr size_t kMostKept = 20;

  uint64_t matched = 0;
  uint64_t differences = 0;
  uint64_t only_in_trace = 0;
  uint64_t only_in_log = 0;
  ExcuseCounts excused{};
  std::vector<Divergence> divergences;  // The first few.
};

// Compares one thread, in time that is linear where the two mostly agree.
Alignment align(const TracedThread& traced, Tokens log, const Leniency& leniency,
                const std::shared_ptr<PageCache>& pages);

// Visits each call of a thread, with the reason for which the log may lack it, if there is one.
void visit_calls(const TracedThread& traced, const Leniency& leniency,
                 const std::function<void(FunctionId, std::optional<Excuse>)>& visit);

}  // namespace pt2calls::xray
