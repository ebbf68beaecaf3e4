#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Where a selection's records come from.
struct Unfiltered {
  const TraceContext& context;
  std::function<void(RecordSink&)> read;  // Gives all records to the sink and finishes it.
  std::optional<PerfTime> origin;         // Of the period, if that is not the first record's time.
};

// Throws Error if the selection makes no sense, or needs times that there are not.
void check_selection(const RecordSelection& selection, const TraceContext& context);

// Gives `sink` the selected records and finishes it. Returns a warning for each pattern that
// matches nothing.
std::vector<std::string> read_selected(const RecordSelection& selection, const Unfiltered& source,
                                       RecordSink& sink);

}  // namespace pt2calls
