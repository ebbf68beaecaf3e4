#pragma once

#include <array>
#include <span>

#include "model/units.h"

namespace pt2calls {

// Why trace is missing.
enum class GapKind : uint8_t {
  kOverflow,
  kTruncated,
  kMissingCode,
  kMismatch,
  kBadPacket,
  kFiltered,
  kSnapshot,
};

inline constexpr size_t kGapKinds = 7;
using GapCounts = std::array<uint64_t, kGapKinds>;  // By cause.

enum class TransferKind : uint8_t {
  kCall,
  kReturn,
  kJump,          // A direct jump or a fall-through that leaves a function.
  kIndirectJump,  // An indirect one that does.
  kMarker,        // The XRay sled at `to` is about to run.
  kProbe,         // So is the USDT probe there.
  kInstruction,   // So is the instruction there.
  kStart,         // User code runs from `to`.
  kStop,          // A system call at `from`; `to` is the instruction after it.
  kInterrupt,     // Stopped before the instruction at `to`.
  kTsxBegin,      // These three also stop before `to`.
  kTsxCommit,
  kTsxAbort,
  kGap,
  kFork,  // This thread has just been made by its parent.
  kExec,
  kRename,
  kThreadExit,
};

// A change in a thread's flow that may change its stack.
struct Transfer {
  PerfTime time;
  uint64_t insns = 0;  // Run since the stretch's base, the transferring instruction included.
  SiteId from = kNoSite;
  SiteId to = kNoSite;
  SiteId return_site = kNoSite;  // Of a call.
  FunctionId function{};         // The one that `to` lies in.
  TransferKind kind = TransferKind::kStart;
  GapKind cause = GapKind::kOverflow;  // Of a gap.
  bool is_patched = false;             // Of a marker or an instruction, as is the next.
  CodeVersionId version{};

  friend bool operator==(const Transfer&, const Transfer&) = default;
};

// Consecutive transfers of one thread on one CPU.
struct Stretch {
  ThreadId thread{};
  int32_t cpu = kNoCpu;
  uint64_t insns_base = 0;
  uint64_t off_cpu_ns = 0;
  std::span<const Transfer> transfers;
};

// Takes the stretches of all threads, in time order.
class TransferSink {
 public:
  virtual ~TransferSink() = default;
  virtual void consume(const Stretch& stretch) = 0;
};

}  // namespace pt2calls
