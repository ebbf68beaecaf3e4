#include "analysis/span_outline.h"

#include <algorithm>
#include <utility>

#include "base/packed_values.h"

namespace pt2calls {

void SpanOutline::unpack(std::string_view packed) {
  const auto read = [&](auto& items, uint32_t count) {
    items.resize(count);
    if (count > 0) unpack_all(packed, std::span(items));
  };
  heading = pt2calls::unpack<Heading>(packed);
  read(functions, heading.functions);
  read(long_calls, heading.long_calls);
  read(skyline, heading.stretches);
}

template <bool kHasTime>
void SpanOutliner::trace_outline(std::span<const Transfer> transfers) {
  const auto tick_of = [first = transfers.front()](const Transfer& transfer) {
    return kHasTime ? static_cast<uint32_t>(transfer.time - first.time)
                    : transfer.insns - first.insns;
  };
  SpanOutline::Stretch stretch;
  const auto add_edge = [&](uint32_t tick, uint32_t depth) {
    if (tick - stretch.start >= SpanOutline::kLongCall) [[unlikely]]
      outline_.skyline.push_back(std::exchange(stretch, {tick}));
    stretch.end = tick;
    stretch.depth = std::max(stretch.depth, depth);
    return true;
  };
  frames_.follow(
      transfers,
      [&](const SpanFrames::Frame& frame, uint32_t depth) {
        return add_edge(tick_of(*frame.enter), depth);
      },
      [&](const SpanFrames::Frame& frame, uint32_t depth, const Transfer& exit, ViaKind via) {
        const uint32_t start = tick_of(*frame.enter);
        const uint32_t end = tick_of(exit);
        if (end - start >= SpanOutline::kLongCall) [[unlikely]]
          outline_.long_calls.push_back({start, end, frame.function, depth, frame.via(), via});
        return add_edge(end, depth);
      });
  outline_.skyline.push_back(stretch);
}

void SpanOutliner::add(const Span& span, std::span<const FunctionId> functions) {
  if (std::exchange(thread_, span.thread) != span.thread) ++turn_;
  outline_.functions.clear();
  outline_.long_calls.clear();
  outline_.skyline.clear();
  for (const FunctionId function : functions) {
    if (std::exchange(last_turns_[function], turn_) != turn_)
      outline_.functions.push_back(function);
  }
  has_time_ ? trace_outline<true>(span.all_transfers())
            : trace_outline<false>(span.all_transfers());

  std::string& bytes = of_range_.bytes;
  bytes += raw_bytes(
      SpanOutline::Heading{.start = span.all_transfers().front().time,
                           .calls = static_cast<uint32_t>(span.calls.size()),
                           .functions = static_cast<uint32_t>(outline_.functions.size()),
                           .long_calls = static_cast<uint32_t>(outline_.long_calls.size()),
                           .stretches = static_cast<uint32_t>(outline_.skyline.size())});
  pack_all<FunctionId>(outline_.functions, bytes);
  pack_all<SpanOutline::LongCall>(outline_.long_calls, bytes);
  pack_all<SpanOutline::Stretch>(outline_.skyline, bytes);
  of_range_.end_note();
}

SpanNotes SpanOutliner::end_range() {
  ++turn_;
  return std::exchange(of_range_, {});
}

}  // namespace pt2calls
