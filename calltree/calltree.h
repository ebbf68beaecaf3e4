#pragma once

#include <functional>

#include "model/record.h"

namespace pt2calls {

// Gives a sink the transfers of a trace, the same each time. Unless it looks ahead it may stop
// early.
using TransferSource = std::function<void(TransferSink&, bool looks_ahead)>;

// Turns transfers into balanced records, finishes the sink, and says how many gaps it wrote.
//
// Some stacks are known only from later returns: those of a trace that starts deep in a program,
// after a gap, and after a jump with several possible landings. At the first such place, and only
// if there is one, `source` is called a second time to look ahead.
GapCounts build_records(const TransferSource& source, CodeTables& code, CodeFacts& facts,
                        std::span<const Thread> threads, RecordSink& sink);

}  // namespace pt2calls
