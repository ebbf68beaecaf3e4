#pragma once

#include <functional>
#include <string>
#include <vector>

#include "recorder/request.h"
#include "sideband/triggers.h"

namespace pt2calls {

struct SessionResult {
  std::vector<Trigger> triggers;
  uint64_t unseen_calls = 0;  // Of the trigger's function.
  uint64_t missed_threads = 0;
  std::string abnormal_end;            // Of the command.
  std::optional<int32_t> running_pid;  // If the command has not ended.
  std::string perf_failure;
};

// Records until the process ends, the request is met, or one of the Interrupts comes. It calls
// `on_start` once perf is recording. Throws Error, with the cause and the cure, if it cannot begin.
SessionResult record(const RecordRequest& request,
                     const std::function<void(int32_t pid)>& on_start);

}  // namespace pt2calls
