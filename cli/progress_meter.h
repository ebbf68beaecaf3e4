#pragma once

#include <chrono>

#include "model/options.h"

namespace pt2calls {

// A line on standard error that says how far decoding is, once that has taken a second.
class ProgressMeter {
 public:
  ProgressMeter() = default;
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter() { erase(); }

  // Updates the line, or erases it at the end of a pass.
  void show(const DecodeProgress& progress);

 private:
  void erase();

  std::chrono::steady_clock::time_point next_update_ =
      std::chrono::steady_clock::now() + std::chrono::seconds(1);
  bool is_shown_ = false;
};

}  // namespace pt2calls
