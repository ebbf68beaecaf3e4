#pragma once

#include <vector>

#include "calltree/merger.h"
#include "calltree/record_writer.h"

namespace pt2calls {

// Writes the records of the calls in spans, which need no stack rule.
class SpanReplay {
 public:
  explicit SpanReplay(RecordWriter& writer) : writer_(writer) {}

  void replay(const MergeStep& step);
  // Closes a thread's frames, if reading stops while it is in the middle of a span.
  void cut_short(const Moment& end);

 private:
  struct OpenFrames {
    std::vector<FunctionId> functions;  // From index 1; longer than is needed.
    size_t depth = 0;
  };

  RecordWriter& writer_;
  PerId<ThreadId, OpenFrames> threads_;
};

}  // namespace pt2calls
