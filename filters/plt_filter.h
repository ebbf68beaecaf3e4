#pragma once

#include <optional>
#include <vector>

#include "filters/filter.h"

namespace pt2calls {

// Drops PLT stubs, and the lazy resolver with all that it calls. The target of a hop is entered
// in the way that its stub was.
class PltFilter final : public Filter {
 public:
  PltFilter(const CodeTables& code, RecordSink& next) : Filter(next), code_(code) {}

 private:
  struct ThreadState {
    std::vector<bool> is_dropped;  // For each open frame.
    size_t resolver_depth = 0;     // The depth of the outermost open resolver, or 0.
    // The enters of the stubs whose hops are under way, with their depths.
    std::vector<std::pair<size_t, Record>> hops;
  };

  void take(const Record& record) override;
  void on_enter(Record record, ThreadState& thread);
  void on_exit(const Record& record, ThreadState& thread);

  const CodeTables& code_;

  PerId<ThreadId, ThreadState> threads_;
};

}  // namespace pt2calls
