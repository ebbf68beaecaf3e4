#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "filters/span_frames.h"
#include "model/span_analysis.h"

namespace pt2calls {

// Whether an index has outlines, and of which frames.
enum class Outlines : uint8_t { kNone, kOfSiblingTailCalls, kOfNestedTailCalls };

// A span as it looks from afar, which is enough to draw it without decoding it.
//
// A worker knows neither the stack below the span nor the thread's count of instructions. So depths
// count from that stack, and ticks from the span's first call. A tick is a nanosecond, or with no
// clock an instruction.
struct SpanOutline {
  // Calls of this many ticks or more are listed. The others are summed up as a skyline.
  static constexpr uint32_t kLongCall = 4096;

  struct Heading {
    PerfTime start;  // By its own CPU's clock, which may be behind the thread's last record.
    uint32_t calls = 0;
    uint32_t functions = 0;
    uint32_t long_calls = 0;
    uint32_t stretches = 0;
  };
  struct LongCall {
    uint32_t start = 0;
    uint32_t end = 0;
    FunctionId function{};
    uint32_t depth = 0;
    ViaKind entered = ViaKind::kCall;
    ViaKind left = ViaKind::kReturn;
  };
  // It is shorter than kLongCall, and has the greatest depth at which a frame enters or exits in
  // it.
  struct Stretch {
    uint32_t start = 0;
    uint32_t end = 0;
    uint32_t depth = 0;
  };

  void unpack(std::string_view packed);

  Heading heading;
  // It may lack those that the thread's last spans in the same range have named.
  std::vector<FunctionId> functions;
  std::vector<LongCall> long_calls;  // In the order in which they end.
  std::vector<Stretch> skyline;
};

// Makes the outlines of one worker's spans.
class SpanOutliner {
 public:
  SpanOutliner(const TraceContext& context, Outlines kind)
      : has_time_(context.has_time), frames_(context.code, kind == Outlines::kOfNestedTailCalls) {}

  // `functions` are those that the span enters.
  void add(const Span& span, std::span<const FunctionId> functions);
  SpanNotes end_range();

 private:
  template <bool kHasTime>
  void trace_outline(std::span<const Transfer> transfers);

  bool has_time_;
  SpanFrames frames_;
  SpanOutline outline_;
  SpanNotes of_range_;
  // A turn is a thread's spans in a row within one range.
  ThreadId thread_{};
  uint64_t turn_ = 1;
  PerId<FunctionId, uint64_t> last_turns_;
};

}  // namespace pt2calls
