#include "query/parallel_reduction.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "filters/selection.h"

namespace pt2calls {
namespace {

// Sends the records to an observer, if there is one, and to each lane. Only the observer gets the
// notes of the spans.
class Fanout final : public RecordSink {
 public:
  Fanout(RecordSink* observer, const std::vector<ParallelReduction::Lane>& lanes)
      : observer_(observer), lanes_(lanes) {}

  void consume(std::span<const Record> records) override {
    if (observer_ != nullptr) observer_->consume(records);
    for (const auto& lane : lanes_) lane.filters.consume(records);
  }
  bool skip(SkippedSpan& span) override {
    if (observer_ != nullptr) {
      observer_->skip(span);
      span.note = {};
    }
    for (const auto& lane : lanes_) {
      SkippedSpan own = span;
      lane.filters.skip(own);
    }
    return true;
  }
  void finish() override {
    for (const auto& lane : lanes_) lane.filters.finish();
  }

 private:
  RecordSink* observer_;
  const std::vector<ParallelReduction::Lane>& lanes_;
};

}  // namespace

bool can_reduce_spans_alone(const RecordSelection& selection, const Reducer& reducer) {
  // Only the records show which inlined functions have run, and so whether a name fits any.
  const bool needs_inlined_records =
      has_names(selection) || selection.period || reducer.needs_durations();
  return !(selection.shows_inlined && needs_inlined_records) && !selection.call &&
         selection.slowest == 0 && selection.min_duration_ns == 0;
}

// The expanders, which the workers take turns with. A share may hold a figure for each function,
// so there are only as many as it takes to keep up with the most workers that decode.
class ParallelReduction::Shares {
 public:
  Shares(const Query& query, Reducer& reducer, std::unique_ptr<Reducer> first_share)
      : query_(query), reducer_(reducer), first_(add(std::move(first_share))) {
    idle_.push_back(first_);
  }

  void run(const Task& task, std::span<const Transfer> transfers) {
    const auto give_back = [this](SpanExpander* expander) {
      const std::scoped_lock lock(mutex_);
      idle_.push_back(expander);
      has_idle_.notify_all();
    };
    const std::unique_ptr<SpanExpander, decltype(give_back)> expander(
        is_deep(task) ? take_first() : take(), give_back);
    for (const HandedSpan& span : task) expander->expand(span, transfers);
  }

  // No task may be running.
  void merge_all() {
    idle_.clear();
    for (; !all_.empty(); all_.pop_back()) {
      have_had_calls_ |= all_.back()->has_had_calls();
      reducer_.merge(all_.back()->share());
    }
  }
  [[nodiscard]] bool have_had_calls() const { return have_had_calls_; }

 private:
  // A share copies the frames below its spans, so only one share is given the very deep stacks.
  static bool is_deep(const Task& task) {
    constexpr uint32_t kDeep = 10'000;
    return std::ranges::any_of(task, [](const HandedSpan& span) {
      return span.bookmark.top && span.bookmark.top->call.depth > kDeep;
    });
  }

  SpanExpander* add(std::unique_ptr<Reducer> share) {
    return all_.emplace_back(make_span_expander(query_, std::move(share))).get();
  }

  SpanExpander* take_first() {
    std::unique_lock lock(mutex_);
    has_idle_.wait(lock, [this] { return std::erase(idle_, first_) > 0; });
    return first_;
  }

  SpanExpander* take() {
    constexpr size_t kMostShares = 10;
    std::unique_lock lock(mutex_);
    if (idle_.empty() && all_.size() < kMostShares) return add(reducer_.make_share());
    has_idle_.wait(lock, [this] { return !idle_.empty(); });
    SpanExpander* const expander = idle_.back();
    idle_.pop_back();
    return expander;
  }

  const Query& query_;
  Reducer& reducer_;
  std::mutex mutex_;
  std::condition_variable has_idle_;
  std::vector<std::unique_ptr<SpanExpander>> all_;
  SpanExpander* first_;
  std::vector<SpanExpander*> idle_;
  bool have_had_calls_ = false;
};

ParallelReduction::ParallelReduction(const Query& query, Reducer& reducer,
                                     std::unique_ptr<Reducer> first_share)
    : query_(query),
      pairer_(reducer),
      shares_(std::make_unique<Shares>(query, reducer, std::move(first_share))) {}

ParallelReduction::~ParallelReduction() = default;

bool ParallelReduction::skip(SkippedSpan& span) {
  if (!pairer_.skip(span)) return false;
  tasks_[span.id.range].push_back({span.first_transfer, span.first_transfer + span.transfers,
                                   static_cast<uint32_t>(span.end.insns - span.start.insns),
                                   span.start, std::move(span.setting), pairer_.bookmark(span)});
  return true;
}

JoinResult ParallelReduction::walk(const Walker& walker, const std::vector<Lane>& lanes,
                                   RecordSink* observer) {
  RangeWorkers& workers = walker.walks.workers();
  const Query& query = lanes.front().reduction.query_;
  const auto post = [&](RangeId id, const RangeSource::Range& range) {
    std::vector<std::pair<Shares*, Task>> tasks;
    for (const Lane& lane : lanes) {
      if (auto entry = lane.reduction.tasks_.extract(id))
        tasks.emplace_back(lane.reduction.shares_.get(), std::move(entry.mapped()));
    }
    if (tasks.empty()) return;
    workers.post(id, range, [tasks = std::move(tasks)](const DecodedRange& decoded) {
      for (const auto& [shares, task] : tasks) shares->run(task, decoded.transfers);
    });
  };
  Fanout head(observer, lanes);
  const auto on_span = [&](SkippedSpan& span, const RangeSource::Range& range) {
    if (span.end.time <= query.until) head.skip(span);
    if (span.id.number + 1 == range->residue.spans.size()) post(span.id.range, range);
  };
  const auto is_cut = [&query](RangeId, const Residue& residue) {
    return query.cover_of(residue) == Query::Cover::kPartsOfSpans;
  };
  JoinResult result =
      walker.walks.join({&walker.decoding, is_cut, true}, walker.entered, {head, on_span});
  // The period has ended in the middle of these.
  for (const Lane& lane : lanes) {
    while (!lane.reduction.tasks_.empty()) post(lane.reduction.tasks_.begin()->first, nullptr);
  }
  workers.end_walk();
  for (const Lane& lane : lanes) lane.reduction.shares_->merge_all();
  head.finish();
  return result;
}

bool ParallelReduction::have_shares_had_calls() const { return shares_->have_had_calls(); }

}  // namespace pt2calls
