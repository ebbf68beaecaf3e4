#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <utility>

#include "model/code.h"

namespace pt2calls {

// Which calls a gap is likely to hide. The edges of all gaps are samples of the stack, and the
// short calls in them are the ones that fit into a gap. Where samples are few, the code decides.
class CallHabits {
 public:
  struct SampledFrame {
    FunctionId function{};
    double insns = 0;  // From its seen beginning or end to the gap.
  };

  explicit CallHabits(CodeFacts& facts) : facts_(facts) {}

  // Innermost first. The last frame is only a caller.
  void learn(std::span<const SampledFrame> frames);

  // The surprise that a gap hides this call, which the code is known to allow.
  [[nodiscard]] double bits_for_call(FunctionId caller, FunctionId callee) const;
  // The surprise that it hides any chain of calls between the two, if the code allows one.
  [[nodiscard]] std::optional<double> bits_for_chain(FunctionId caller, FunctionId callee) const;

 private:
  struct Weights {
    double direct = 0;
    double chained = 0;  // With the direct calls.
  };

  [[nodiscard]] Weights weights_of(FunctionId caller, FunctionId callee) const;
  [[nodiscard]] double bits_for(FunctionId caller, double weight, double bits_by_code) const;

  CodeFacts& facts_;
  absl::flat_hash_map<std::pair<FunctionId, FunctionId>, Weights> pairs_;
  absl::flat_hash_map<FunctionId, double> callers_;
};

}  // namespace pt2calls
