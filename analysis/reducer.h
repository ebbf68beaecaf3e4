#pragma once

#include <memory>
#include <span>

#include "analysis/call.h"
#include "model/skipped_span.h"

namespace pt2calls {

struct Totals;

// Makes one result of many calls. Most reducers need only the first three methods.
//
// The reducer itself gets the calls that the stack rules have made, and all that is not a call. The
// calls in spans, which are nearly all, go to its shares on the workers, in no set order.
class Reducer {
 public:
  virtual ~Reducer() = default;

  // Takes a call that has exited. `parent` is the frame below it, or null.
  virtual void add(const Call& call, const Call* parent) = 0;
  // Returns an empty reducer for a worker, usually of the same kind. If there is none, this one
  // gets all calls, and those of each thread in their order. Workers call this while calls are
  // being added.
  [[nodiscard]] virtual std::unique_ptr<Reducer> make_share() { return nullptr; }
  // Takes in one of its shares, after the last call.
  virtual void merge(Reducer& /*share*/) {}
  virtual void finish() {}

  // Spans that enter none of the wanted functions need not be decoded.
  [[nodiscard]] virtual bool wants(FunctionId /*function*/) { return true; }
  // Nor need those for which this is false. `parent` is the frame below the span, or null.
  [[nodiscard]] virtual bool wants_span(const SkippedSpan& /*span*/, const Call* /*parent*/) {
    return true;
  }
  // If it is not zero, no more than this many of each thread's last calls are needed.
  [[nodiscard]] virtual size_t last_calls_needed() const { return 0; }
  // Not null if the result is only the totals by function. An index has those of the whole trace.
  [[nodiscard]] virtual Totals* plain_totals() { return nullptr; }
  // If this is false, the index's totals serve for nested tail calls too, and the pieces of an
  // inlined call may go to different shares.
  [[nodiscard]] virtual bool needs_durations() const { return true; }

  // Whether mark() is to get the records of the visits to the kernel. A share then gets those of
  // its spans.
  [[nodiscard]] virtual bool wants_kernel_visits() const { return false; }

  // These two are for reducers that follow the stack. Each frame that is opened is later added or,
  // if it is borrowed, dropped.
  virtual void open(Call& /*call*/, const Call* /*parent*/) {}
  virtual void drop(const Call& /*borrowed*/) {}
  // Takes any record that is neither an enter nor an exit. `now` is on the scale of Call::start.
  virtual void mark(const Record& /*record*/, const Cost& /*now*/,
                    std::span<const Call> /*stack*/) {}
  // The calls of this span go to a share, or to a summarizer, or are not wanted.
  virtual void skip(const SkippedSpan& /*span*/, Call* /*parent*/) {}
};

}  // namespace pt2calls
