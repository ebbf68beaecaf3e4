#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/units.h"

namespace pt2calls {

// Names a call by its thread and by how many instructions that had run, which no filter changes.
// It is written as in 1:2048, 1:2048s for a signal handler or an interrupt, or 1:2048i2 for an
// inlined call.
struct CallId {
  ThreadId thread{};
  uint64_t position = 0;  // In a log, which has no such count, the time.
  // These tell the frames apart that can begin before one instruction.
  bool is_signal = false;
  uint32_t inline_depth = 0;

  static std::optional<CallId> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  friend bool operator==(const CallId&, const CallId&) = default;
};

}  // namespace pt2calls
