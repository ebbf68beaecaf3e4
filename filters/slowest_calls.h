#pragma once

#include <map>
#include <set>
#include <tuple>

#include "filters/filter_chain.h"

namespace pt2calls {
// Finds the longest calls of a selection's roots. Of equal calls the earlier win.
class SlowestCalls {
 public:
  SlowestCalls(const RecordSelection& selection, const TraceContext& context,
               std::optional<PerfTime> origin)
      : count_(selection.slowest) {
    chain_.prepend_up_to_roots(selection, context, origin,
                               {.keys = std::set<RootFilter::CallKey>{},
                                .on_call = [this](const RootFilter::Call& call) { rank(call); }});
    chain_.prepend_frame_makers(selection, context);
  }
  SlowestCalls(const SlowestCalls&) = delete;
  SlowestCalls& operator=(const SlowestCalls&) = delete;

  // Takes the unfiltered records.
  [[nodiscard]] RecordSink& filters() const { return chain_.head(); }
  // Sets the range that is noted for the calls that end from now on.
  void set_present_range(RangeId range) { range_ = range; }

  [[nodiscard]] RootFilter::Choice choice() const {
    std::set<RootFilter::CallKey> keys;
    for (const auto& [rank, call] : slowest_) keys.insert(call.key);
    return {std::move(keys)};
  }
  [[nodiscard]] std::set<RangeId> ranges() const {
    std::set<RangeId> ranges;
    for (const auto& [rank, call] : slowest_) ranges.insert(call.range);
    return ranges;
  }

 private:
  struct Ranked {
    RootFilter::CallKey key;
    RangeId range = kNoRange;
  };
  using Rank = std::tuple<uint64_t, PerfTime, uint64_t>;

  void rank(const RootFilter::Call& call) {
    const Rank rank{~call.length, call.time, call.number};
    if (slowest_.size() == count_ && rank > slowest_.rbegin()->first) return;
    slowest_.emplace(rank, Ranked{call.key, range_});
    if (slowest_.size() > count_) slowest_.erase(std::prev(slowest_.end()));
  }

  uint64_t count_;
  NoSink nowhere_;
  FilterChain chain_{nowhere_};
  RangeId range_ = kNoRange;
  std::map<Rank, Ranked> slowest_;
};

}  // namespace pt2calls
