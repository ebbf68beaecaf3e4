#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <vector>

#include "decoder/address_cache.h"
#include "decoder/engine.h"
#include "decoder/return_stack.h"
#include "decoder/scanned_segment.h"

namespace pt2calls {

// Guesses which bit of the trace is the return from code that we lack.
class ReturnSearch {
 public:
  // Where a walk that is in missing code stands.
  struct Place {
    const Run& run;
    const ScannedSegment& scanned;
    const AddressSpace& space;
    const ReturnStack& returns;
    uint32_t branch = 0;
    const Tip* tip = nullptr;     // The next one.
    bool has_lost_calls = false;  // If set, the processor's stack may be deeper than `returns`.
  };
  struct Found {
    uint32_t branch = 0;
    BlockEntry target;
    // From this branch on the walk has fitted the trace too well to be wrong.
    std::optional<uint32_t> certain_at;
  };

  ReturnSearch(BlockGraph& graph, AddressCache& addresses, Symbolizer& symbolizer,
               SurveyOnDemand survey)
      : graph_(graph),
        addresses_(addresses),
        symbolizer_(symbolizer),
        code_(symbolizer.tables()),
        survey_(std::move(survey)) {}

  // Segments are decoded in any order, so what one has shown must not count in another.
  void begin_segment() { ways_in_segment_.clear(); }
  WaysIntoMissingCode& ways_in_segment() { return ways_in_segment_; }

  // Searches the TNT bits up to the next TIP for the return.
  std::optional<Found> find(const Place& place);
  // Picks the best of `targets` for a return at `place.branch` whose call the walk has lost.
  std::optional<Found> choose_target(const Place& place, std::span<const BlockEntry> targets);

 private:
  class Trial;

  BlockId linked(const BlockLink& link);
  WaysIntoMissingCode::Match match_way(SiteId branch, SiteId target);
  [[nodiscard]] bool can_run(SiteId site, const AddressSpace& space) const;
  bool can_return(FunctionId function);
  bool leads_to_libc(FunctionId function);
  bool can_jump(FunctionId from, FunctionId to);

  BlockGraph& graph_;
  AddressCache& addresses_;
  Symbolizer& symbolizer_;
  const CodeTables& code_;
  SurveyOnDemand survey_;
  const WaysIntoMissingCode* surveyed_ways_ = nullptr;
  WaysIntoMissingCode ways_in_segment_;
  absl::flat_hash_map<std::pair<FunctionId, FunctionId>, bool> bindings_;
  PerId<FunctionId, std::optional<bool>> can_return_;
  PerId<FunctionId, std::optional<bool>> leads_to_libc_;
  std::vector<ReturnStack::Entry> calls_of_trial_;
};

}  // namespace pt2calls
