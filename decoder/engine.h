#pragma once

#include <memory>
#include <span>
#include <vector>

#include "decoder/block_graph.h"
#include "decoder/decode_options.h"
#include "decoder/scanned_segment.h"
#include "decoder/segment.h"
#include "model/losses.h"
#include "model/transfer_list.h"
#include "sideband/address_space.h"
#include "sideband/trace_config.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {

// More direct branches in a row than this, with no trace to show for them, are an endless loop.
inline constexpr uint32_t kMostBranchesWithoutTrace = 4096;

// Why a walk could not go on.
struct Failure {
  GapKind cause = GapKind::kMismatch;
  ModuleId module{};  // Whose code is missing.
};

// What an engine reads and writes while it walks one segment.
struct SegmentWork {
  const Segment& segment;
  ScannedSegment& scanned;
  TransferList& transfers;          // Without times, which come later.
  std::vector<uint32_t>& progress;  // For each traced branch, the instructions of its run so far.
  Losses& losses;
  const DecodeOptions& options;
  std::span<const TracedRange> traced_ranges;
  // A failure empties the return stack, so later compressed returns fail for the same reason.
  Failure last_failure;

  // Records a gap, and drops the transfers from `first_doubtful` on if the code cannot be right.
  void fail(Failure failure, size_t first_doubtful, uint64_t insns);
  // Whether a direct branch to `target`, after a run's last traced branch, is what ended it.
  [[nodiscard]] bool leaves_filter(const Run& run, Location target, Location run_end) const;
  void count_lost_bytes(Failure failure, uint64_t bytes);
  // Adds the marks that are wanted for an instruction, and says whether it is patched.
  bool cross_mark(Location location, FunctionId function, const AddressSpace& space,
                  uint64_t insns);
};

// Follows runs through their code.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual void begin_segment(SegmentWork& work) = 0;
  // Adds the transfers of a run that has a start, all but a gap for its lost end. Runs come in
  // order. Returns the number of instructions.
  virtual uint64_t walk(const Run& run, const AddressSpace& space) = 0;
};

// The fast one: walks each block of code once.
std::unique_ptr<Engine> make_cached_engine(Symbolizer& symbolizer, BlockGraph& graph);
// The plain one, on libipt's instruction-flow decoder: the reference for the other.
std::unique_ptr<Engine> make_libipt_engine(Symbolizer& symbolizer, const TraceConfig& config);

}  // namespace pt2calls
