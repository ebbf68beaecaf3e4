#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/reducer.h"
#include "index/indexed_trace.h"
#include "model/code_counts.h"
#include "model/meters.h"

namespace pt2calls {

class BlockCounts;
struct Query;
struct Unfiltered;

// Answers questions about the calls of a recording that a selection keeps. A read that has thrown
// does no harm to those after it.
class Trace : public IndexedTrace {
 public:
  // Throws Error if the file cannot be used.
  Trace(const std::string& path, const TraceOptions& options);

  // Gives the selected calls to `reducer`, on all workers if it can, and finishes it.
  Shortfall reduce(Reducer& reducer);
  // Does the same for two reducers in one decode, where `nested` gets nested tail calls whatever
  // the selection says. If that would be no quicker than one after the other, it does nothing.
  std::optional<Shortfall> reduce_with_nested(Reducer& reducer, Reducer& nested);
  // Like reduce(), but for another selection, and with XRay's overhead left in.
  void reduce_instead(RecordSelection selection, Reducer& reducer);
  // Gives the selected records to `sink`, in time order, and finishes it.
  Shortfall read(RecordSink& sink);
  // Returns what `find` does, which must be the outliers of the selection, unless the index has
  // them.
  std::vector<Outlier> outliers(const std::function<std::vector<Outlier>()>& find,
                                Shortfall& shortfall);
  // Like read(), but with a record for each instruction, and with XRay's trampolines left in.
  Shortfall read_with_instructions(RecordSink& sink) {
    return replay(sink, [](FunctionId) { return true; });
  }
  // All records, whatever the selection, with the trampolines and a record for each XRay sled.
  Shortfall read_with_patch_sites(RecordSink& sink);

  struct CountRequest {
    std::function<bool(FunctionId)> is_wanted;  // Workers call it too.
    bool needs_times = false;
  };
  // How often each selected instruction ran.
  Shortfall count_instructions(const CountRequest& request, CodeCounts& counts);

  // Does the same for all functions, and reduce() too. With no filter, one decode serves both.
  Shortfall count_and_reduce(CodeCounts& counts, Reducer& reducer);

  // Replaces these two options, for the reads that follow.
  void select(RecordSelection selection, OverheadChoice xray_overhead);
  // Gives every probe a record, without turning on any filter. A selection of threads or probes
  // still drops the probes that it does not name.
  void report_all_probes() {
    reports_all_probes_ = true;
    is_selection_settled_ = false;
  }
  // Lets the names in `functions`, a list from outside the options, match partially as the
  // selection's own names do.
  void allow_partial_names(std::vector<std::string>& functions);

  // There are none if XRay has patched the process, since its overhead is taken out of the times.
  Meters meters(bool with_cycles);
  // What --time counts from.
  PerfTime origin();
  // The ends of the trace that the last read found.
  [[nodiscard]] const TraceEnds& ends() const { return ends_; }

 private:
  // Chooses the functions whose instructions get records. Empty means none.
  using Listing = std::function<bool(FunctionId)>;

  [[nodiscard]] const RecordSelection& selection() const { return options().selection; }
  [[nodiscard]] bool reports_probes() const;
  [[nodiscard]] DecodeOptions decode_options_of_selection() const;
  [[nodiscard]] DecodeOptions decode_options_of(const Query& query) const;
  void settle_selection(Outlines wanted = Outlines::kNone);
  void allow_partial_names(std::vector<std::vector<std::string>*> lists,
                           const RecordSelection& selection);
  uint64_t length_ns(const TimeWindow& period);
  bool asks_only_of_start();
  const TraceIndex* index_for_query(bool gains_from_it);
  Query make_query(const TraceIndex* index);
  Unfiltered source_of(const Query& query, std::function<void(RecordSink&)> read);

  Shortfall reduce_in_parallel(Reducer& reducer, std::unique_ptr<Reducer> first_share,
                               Reducer* nested = nullptr);
  Shortfall replay(RecordSink& sink, const Listing& lists);
  Shortfall read_outlines(RecordSink& sink);
  Shortfall count_all_blocks(DecodeContext& decoding, BlockCounts& blocks, Reducer* reducer);
  Shortfall count_blocks(const CountRequest& request, CodeCounts& counts,
                         Reducer* reducer = nullptr);
  Shortfall conclude(JoinResult result, std::vector<std::string> unmatched = {});

  bool is_selection_settled_ = false;
  bool may_use_index_ = false;  // For the settled selection.
  bool reports_all_probes_ = false;
  bool reports_kernel_visits_ = false;  // During one reduction.
  TraceEnds ends_;
};

}  // namespace pt2calls
