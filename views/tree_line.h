#pragma once

#include <cstdint>

namespace pt2calls {

// Stands for all that a line says after its indentation. Its low bits tell what folding must know.
struct CaptionId {
  static constexpr uint32_t kTailCall = 1;
  static constexpr uint32_t kNeverFolds = 2;
  static constexpr uint32_t kFlagBits = 2;

  // Zero is no caption: that of a call which has not ended yet.
  uint32_t bits = 0;

  static CaptionId make(uint32_t index, uint32_t flags) { return {index << kFlagBits | flags}; }

  [[nodiscard]] uint32_t index() const { return bits >> kFlagBits; }
  [[nodiscard]] bool is_tail_call() const { return (bits & kTailCall) != 0; }
  [[nodiscard]] bool never_folds() const { return (bits & kNeverFolds) != 0; }

  friend bool operator==(CaptionId, CaptionId) = default;
};

// A line of the tree, before it is text.
struct TreeLine {
  uint64_t length = 0;  // Of a call: nanoseconds, or instructions if there is no clock.
  CaptionId caption;
  uint32_t depth = 0;
};

// Where a line stands in a sequence of calls that repeats.
enum class Bracket : uint8_t { kNone, kFirst, kMiddle, kLast };

// A line that stands for `repeats` similar lines. Its length is their sum.
struct FoldedLine {
  TreeLine line;
  uint64_t repeats = 1;
  Bracket bracket = Bracket::kNone;
};

}  // namespace pt2calls
