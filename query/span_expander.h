#pragma once

#include <memory>
#include <span>

#include "analysis/call_pairer.h"
#include "query/query.h"

namespace pt2calls {

// A skipped span, with all that a worker needs to know of the frames below it.
struct HandedSpan {
  uint32_t begin = 0;  // These two index the transfers of its range.
  uint32_t end = 0;
  uint32_t insns = 0;
  Moment start;
  SpanSetting setting;
  CallPairer::Bookmark bookmark;
};

// Gives one share of a reducer the selected calls of spans.
//
// A span has only plain calls, tail calls and returns, and the period and the windows keep or drop
// it as a whole. So what the other filters would do to its records comes down to a test on each
// call and its caller. That is several times as fast as making records and filtering them.
class SpanExpander {
 public:
  virtual ~SpanExpander() = default;

  virtual void expand(const HandedSpan& span, std::span<const Transfer> of_range) = 0;

  [[nodiscard]] virtual Reducer& share() const = 0;
  [[nodiscard]] virtual bool has_had_calls() const = 0;
};

std::unique_ptr<SpanExpander> make_span_expander(const Query& query,
                                                 std::unique_ptr<Reducer> share);

}  // namespace pt2calls
