#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "model/record.h"

namespace pt2calls {

struct SpanId {
  RangeId range{};
  uint32_t number = 0;  // Within the range, from 0.
};

// A function's longest call in the spans of one range, up to the end of its last tail callee.
struct LongestCall {
  FunctionId function{};
  uint32_t length = 0;  // Nanoseconds, or with no clock instructions.
};
// It has each function that those spans enter.
using LongestCalls = std::vector<LongestCall>;

// What the filters have made of the frames below a span. It is all that it takes to select its
// calls.
struct SpanSetting {
  // The lazy resolver, if it is the top frame, and how its PLT stub was entered.
  struct Resolver {
    ModuleId module{};
    std::optional<std::pair<ViaKind, SiteId>> hop;
  };

  // The top real frame, if it moves among inlined calls in the span.
  struct Inlining {
    FunctionId function{};
    InlinedCallId innermost = kNotInlined;  // Of those that stay open throughout.
    bool is_guess = false;
    std::vector<uint8_t> are_new;  // For each piece that it enters, 1 if that begins a call.
  };

  uint64_t depth = 0;  // How many of those frames are kept.
  bool is_in_root = false;
  std::optional<Resolver> resolver;
  std::optional<Inlining> inlining;
};

// Stands for the records of a span that is not replayed. Each filter that it passes takes away what
// it would have dropped, and adds to the setting.
struct SkippedSpan {
  SpanId id;
  Moment start;
  Moment end;
  uint32_t first_transfer = 0;  // Its index in the range.
  uint32_t transfers = 0;
  std::string_view note;
  std::string_view outline;                      // A packed SpanOutline, if the index has one.
  const LongestCalls* calls_of_range = nullptr;  // Null if they are not known.
  bool has_calls = true;
  // These two are set if instructions have records. The second says that those of the frame below
  // the span have not been dropped.
  bool lists_instructions = false;
  bool has_callers_code = false;
  bool is_needed = false;  // A filter must see its records, even if it lets none of them pass.
  SpanSetting setting;
};

// Says whether a span may have a call that passes a test. It looks at each range only once.
class RangeVerdicts {
 public:
  template <typename Test>
  bool may_have(const SkippedSpan& span, const Test& test) {
    if (!span.has_calls || span.calls_of_range == nullptr) return span.has_calls;
    std::optional<bool>& verdict = verdicts_[span.id.range];
    if (!verdict) verdict = std::ranges::any_of(*span.calls_of_range, test);
    return *verdict;
  }

 private:
  PerId<RangeId, std::optional<bool>> verdicts_;
};

}  // namespace pt2calls
