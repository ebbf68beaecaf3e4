#include "query/selected_blocks.h"

#include <algorithm>
#include <utility>

namespace pt2calls {

// Collects the outermost selected calls, in their thread's count of instructions.
class SelectedBlocks::RootFinder final : public Reducer {
 public:
  void add(const Call& call, const Call* parent) override {
    if (parent == nullptr) calls.push_back({call.start.insns, call.start.insns + call.cost.insns});
  }

  std::vector<Stretch> calls;
};

void SelectedBlocks::consume(std::span<const Record> records) {
  has_gap_ |= std::ranges::count(records, RecordKind::kGap, &Record::kind) > 0;
}

// A thread runs in one range at a time, so all that it has run since its last step lies in this
// one.
SelectedBlocks::Choice& SelectedBlocks::move_to(RangeId range, const Moment& moment,
                                                const Walker& walker) {
  const auto [entry, is_new] = choices_.try_emplace(range);
  if (is_new && !std::ranges::binary_search(walker.walks.workers().streams(), range, {},
                                            &StreamRanges::first))
    post(RangeId{index_of(range) - 1}, walker);

  Choice& choice = entry->second;
  const uint64_t begin = choice.place;
  choice.place += moment.insns - std::exchange(insns_of_threads_[moment.thread], moment.insns);
  if (!choice.is_selected) return choice;
  if (choice.stretches.empty() || choice.stretches.back().end != begin)
    choice.stretches.push_back({begin});
  choice.stretches.back().end = choice.place;
  return choice;
}

void SelectedBlocks::post(RangeId range, const Walker& walker) {
  auto entry = choices_.extract(range);
  if (!entry || (entry.mapped().stretches.empty() && entry.mapped().spans.empty())) return;
  walker.walks.workers().post(
      range, nullptr,
      [this, choice = std::move(entry.mapped()), &graph = walker.decoding.graph](
          const DecodedRange& decoded) { count(choice, decoded, graph); });
}

JoinResult SelectedBlocks::walk(const Walker& walker, RecordSink& filters) {
  const auto on_span = [&](SkippedSpan& span, const RangeSource::Range& range) {
    Choice& choice = move_to(span.id.range, span.end, walker);
    if (!filters.skip(span) || choice.is_selected) return;
    const SpanBounds& bounds = range->residue.spans[span.id.number];
    choice.spans.push_back(
        {{bounds.begin, bounds.end, bounds.insns, span.start}, choice.place - bounds.insns});
  };
  const auto on_residue = [&](RangeId range, const Moment& moment) {
    SkippedSpan code{.id = {range},
                     .start = moment,
                     .end = moment,
                     .has_calls = false,
                     .lists_instructions = true,
                     .has_callers_code = true};
    Choice& choice = move_to(range, moment, walker);
    choice.is_selected = filters.skip(code);
  };
  JoinResult result = walker.walks.join({}, walker.entered, {filters, on_span, on_residue});
  while (!choices_.empty()) post(choices_.begin()->first, walker);
  walker.walks.workers().end_walk();
  for (const Tools& tools : idle_tools_) tools.tally->finish();
  return result;
}

SelectedBlocks::Tools SelectedBlocks::take_tools() {
  const std::scoped_lock lock(mutex_);
  if (idle_tools_.empty())
    return {make_span_expander(query_, std::make_unique<RootFinder>()), counts_.make_summarizer()};
  Tools tools = std::move(idle_tools_.back());
  idle_tools_.pop_back();
  return tools;
}

void SelectedBlocks::count(const Choice& choice, const DecodedRange& range,
                           const BlockGraph& graph) {
  Tools tools = take_tools();
  std::vector<Stretch>& calls = dynamic_cast<RootFinder&>(tools.expander->share()).calls;
  std::vector<Stretch> stretches = choice.stretches;
  for (const auto& [span, place] : choice.spans) {
    tools.expander->expand(span, range.transfers);
    for (const auto& [begin, end] : calls)
      stretches.push_back({place + begin - span.start.insns, place + end - span.start.insns});
    if (!calls.empty()) has_roots_in_spans_ = true;
    calls.clear();
  }
  std::ranges::inplace_merge(stretches, stretches.begin() + std::ssize(choice.stretches), {},
                             &Stretch::begin);

  TrailCursor cursor(range.trail, graph);
  for (const auto& [begin, end] : stretches) {
    cursor.read_up_to(begin);
    tools.tally->add_trail(cursor.read_up_to(end));
  }
  const std::scoped_lock lock(mutex_);
  idle_tools_.push_back(std::move(tools));
}

}  // namespace pt2calls
