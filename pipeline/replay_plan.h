#pragma once

#include <set>

#include "filters/selection.h"
#include "pipeline/trace_walks.h"

namespace pt2calls {

// Works out which ranges hold anything that a selection shows, so that only those are replayed.
//
// A period or a thread's id can be told from a range's residue alone. For the other filters the
// plan runs the real ones over the residues. In place of each span it sends them a few made-up
// calls of the functions that the workers found there, and sees whether anything comes out.
class ReplayPlan {
 public:
  // Builds the stacks with these ranges replayed.
  using Walk = std::function<void(decltype(ReplayChoice::wants), const JoinOutput&)>;

  // `origin` is the time that the selection's period counts from.
  ReplayPlan(const RecordSelection& selection, const TraceContext& context, PerfTime origin,
             bool hides_trampolines, bool marks_overhead);

  // Each of these takes one or two walks over the residues. The index must get its summarizers from
  // make_summarizer().
  RootFilter::Choice choose_slowest_calls(const Walk& walk);
  void choose_ranges_that_show(const Walk& walk, const RootFilter::Choice& roots);
  void choose_last_ranges(const Walk& walk, size_t calls);

  // Gives all records of the chosen ranges, and enough of the others for the filters to be right.
  void read(const Walk& walk, RecordSink& filters) const;

  [[nodiscard]] std::unique_ptr<SpanSummarizer> make_summarizer() const;

 private:
  [[nodiscard]] bool wants(RangeId range, const Residue& residue) const;
  using SpanHook =
      std::function<void(RangeId, const Moment& end, std::string_view note, RecordSink&)>;
  using ResidueHook = std::function<void(RangeId, const Moment&, RecordSink&)>;
  void walk_into(const Walk& walk, RecordSink& filters, const SpanHook& on_span,
                 const ResidueHook& on_residue = {}) const;
  void send_longest_root_call(std::string_view note, const Moment& end, RecordSink& filters);
  void send_sample_of_span(std::string_view note, const Moment& end, RecordSink& filters);

  const RecordSelection& selection_;
  const TraceContext& context_;
  PerfTime origin_;
  PerfTime from_;
  PerfTime until_ = PerfTime::max();
  bool hides_trampolines_;
  bool marks_overhead_;
  Verdicts<FunctionId> is_root_;
  Verdicts<FunctionId> is_shown_;
  std::optional<std::set<RangeId>> chosen_;  // If absent, all ranges are chosen.
};

}  // namespace pt2calls
