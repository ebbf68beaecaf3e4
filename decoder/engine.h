#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "decoder/block_graph.h"
#include "decoder/block_trail.h"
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
  ModuleId module{};        // The module whose code is missing.
  bool is_too_new = false;  // The code is there, but libipt cannot read it.
  // Set if the walk failed at a compressed return whose call was lost in an earlier gap.
  SiteId at_return = kNoSite;

  [[nodiscard]] Failure again_at(SiteId ret) const { return {cause, module, is_too_new, ret}; }
};

// Another thread changed the mappings during a run. `space` holds from this traced branch on.
struct Remapping {
  uint32_t branch = 0;
  const AddressSpace* space = nullptr;
};

// Time is spread evenly over instructions, so a walk counts an estimate for those in missing code.
// The estimates are taken out again when the transfers have their times.
struct UnseenInsns {
  uint64_t count_after = 0;
  uint64_t total = 0;  // In the run so far.
};

// What an engine reads and writes while it walks one segment.
struct SegmentWork {
  const Segment& segment;
  ScannedSegment& scanned;
  TransferList& transfers;          // Without times, which come later.
  std::vector<uint32_t>& progress;  // For each traced branch, the instructions of its run so far.
  Losses& losses;
  const DecodeOptions& options;
  const TraceConfig& config;
  BlockTrail* trail = nullptr;  // If the options ask for one.
  // A failure can hide calls, and their compressed returns then fail for the same reason.
  Failure last_failure;
  std::vector<UnseenInsns> unseen;  // In the present run.
  // The remappings that the current run has not reached yet.
  std::span<const Remapping> remappings;

  // Moves `space` on to the one that holds at `branch`. False if that is no change.
  bool follow_remappings(size_t branch, const AddressSpace*& space) {
    const AddressSpace* const before = space;
    for (; !remappings.empty() && remappings.front().branch <= branch;
         remappings = remappings.subspan(1))
      space = remappings.front().space;
    return space != before;
  }

  // Records a gap, and drops the transfers from `first_doubtful` on if the code cannot be right.
  void fail(Failure failure, size_t first_doubtful, uint64_t insns);
  // Ends a run whose last branch has left the address filter. `target` is kNoSite if it is unknown.
  void leave_filter(SiteId target, const CodeTables& code, uint64_t insns);
  // Whether a run may have ended by leaving the address filter. By erratum SKL014, the packet for a
  // direct branch then lacks its address, and looks like that of a system call.
  [[nodiscard]] bool may_end_at_any_branch(const Run& run) const {
    return run.end == RunEnd::kFiltered ||
           (run.end == RunEnd::kSystemCall && config.may_have_address_filter);
  }
  // Passes over the traced branches in a gap, and returns the count of instructions after them.
  uint64_t skip_branches(size_t first, size_t end, uint64_t insns);
  void take_out_unseen_insns(std::span<Transfer> of_run);
  void count_lost_bytes(Failure failure, uint64_t bytes);
  // Adds the marks that are wanted for an instruction, and says whether it is patched. To look
  // up its site takes a lock, so a caller that knows it passes it on.
  bool cross_mark(Location location, FunctionId function, const AddressSpace& space, uint64_t insns,
                  size_t branch = 0, SiteId site = kNoSite);
  // The last time that the trace gives before a traced branch.
  [[nodiscard]] PerfTime time_at(size_t branch) const;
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

using SurveyOnDemand = std::function<const WaysIntoMissingCode&()>;

// The fast engine, which decodes each block of code only once.
std::unique_ptr<Engine> make_cached_engine(Symbolizer& symbolizer, BlockGraph& graph,
                                           SurveyOnDemand survey);
// The simple engine, built on libipt's instruction-flow decoder. It is the reference for the fast
// one.
std::unique_ptr<Engine> make_libipt_engine(Symbolizer& symbolizer, const TraceConfig& config);

}  // namespace pt2calls
