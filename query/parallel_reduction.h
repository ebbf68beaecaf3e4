#pragma once

#include <map>
#include <memory>
#include <vector>

#include "analysis/call_pairer.h"
#include "query/query.h"
#include "query/span_expander.h"

namespace pt2calls {

// Whether a SpanSetting is all that the selection's filters and the reducer need to know of what
// came before a span.
bool can_reduce_spans_alone(const RecordSelection& selection, const Reducer& reducer);

// Gives a reducer its calls on all workers. The join's own records pass the filters on the calling
// thread, and so the filters know the setting of each span. The spans that may show go to the
// workers, a range at a time, to be filtered there and added to a share of the reducer.
class ParallelReduction final : private RecordSink {
 public:
  struct Lane {
    ParallelReduction& reduction;
    RecordSink& filters;  // They lead to its sink.
  };

  ParallelReduction(const Query& query, Reducer& reducer, std::unique_ptr<Reducer> first_share);

  ParallelReduction(const ParallelReduction&) = delete;
  ParallelReduction& operator=(const ParallelReduction&) = delete;
  ~ParallelReduction() override;

  // Where the filters have to lead.
  [[nodiscard]] RecordSink& sink() { return *this; }
  // One decode serves all lanes, for the period and the threads of the first one's query. It
  // finishes the filters. `observer`, if it is not null, gets the join's output too.
  static JoinResult walk(const Walker& walker, const std::vector<Lane>& lanes,
                         RecordSink* observer = nullptr);
  [[nodiscard]] bool have_shares_had_calls() const;

 private:
  class Shares;
  using Task = std::vector<HandedSpan>;  // The spans of one range that may show.

  void consume(std::span<const Record> records) override { pairer_.consume(records); }
  bool skip(SkippedSpan& span) override;
  void finish() override { pairer_.finish(); }

  const Query& query_;
  CallPairer pairer_;
  std::unique_ptr<Shares> shares_;
  std::map<RangeId, Task> tasks_;
};

}  // namespace pt2calls
