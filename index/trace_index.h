#pragma once

#include <atomic>
#include <memory>

#include "analysis/call_pairer.h"
#include "analysis/nested_profile.h"
#include "analysis/outliers.h"
#include "analysis/profile.h"
#include "calltree/join_result.h"
#include "calltree/later_facts.h"
#include "filters/tail_call_nester.h"
#include "index/range_store.h"
#include "index/sled_overlay.h"

namespace pt2calls {

// What one pass over a whole recording leaves for all later questions. It has no calls, but a join
// of its residues gives the stack at each span, and they say which ranges a question has to decode.
struct TraceIndex {
  // The residues of a very long recording are there only in part. The rest are made when needed.
  std::unique_ptr<const ResidueStore> residues;
  Totals totals;  // With no filter, and with XRay's overhead left in.
  NestedTotals nested_totals;
  JoinResult joined;
  std::vector<FunctionId> entered;
  PatchedSleds patched;
  // With no filter, and with nested tail calls. They are kept from the first time that they are
  // asked for, since to find them in the first pass would slow every other question down.
  std::optional<std::vector<Outlier>> outliers;
};

// What an index may have besides. Each choice is another entry of the cache.
struct IndexExtras {
  bool has_probes = false;
  Outlines outlines = Outlines::kNone;
};

// Makes an index from the output of a join that replays nothing.
class IndexBuilder final : private RecordSink {
 public:
  IndexBuilder(const Recording& recording, const TraceContext& context);

  // Adds what the walk's workers have to do for the index.
  void join_in(WalkOptions& options, Outlines outlines);
  // Takes the join's records and spans.
  [[nodiscard]] RecordSink& sink() { return *this; }
  // They are left out if they are too many.
  void add_later_facts(const LaterFacts& facts);
  // The workers must have finished. The result has only the residues and the totals.
  TraceIndex take_index();

 private:
  void consume(std::span<const Record> records) override;
  bool skip(SkippedSpan& span) override;
  void finish() override;
  void add_residue(RangeId id, std::string packed);

  const TraceContext& context_;
  SpanTotals span_totals_;
  Profile profile_;
  CallPairer pairer_;
  NestedProfile nested_profile_;
  CallPairer nested_pairer_;
  TailCallNester nester_;
  std::unique_ptr<ResidueStore> residues_;
  std::atomic<uint64_t> residue_bytes_ = 0;
};

}  // namespace pt2calls
