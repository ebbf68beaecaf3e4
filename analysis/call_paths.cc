#include "analysis/call_paths.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "analysis/path_cache.h"

namespace pt2calls {

class CallPaths::Adder final : public SpanSummarizer {
 public:
  Adder(CallPaths& paths, unsigned workers)
      : paths_(paths), has_time_(paths.context_.has_time), cache_(workers) {}

  void add(SpanId id, const Span& span, std::string& /*notes*/) override {
    const SpanBase base = paths_.span_bases_.values()[index_of(id.range)][id.number];
    frames_.front().path = base.path;
    const size_t deepest = PathTree::kDeepestPath - base.depth;
    size_t depth = 0;
    for (const Transfer& transfer : span.all_transfers()) {
      if (!transfer.moves_between_functions()) [[unlikely]]
        continue;
      const uint64_t now = has_time_ ? transfer.time.value : transfer.insns;
      if (transfer.kind != TransferKind::kCall) {
        if (depth <= deepest) close(frames_[depth], now);
        --depth;
        if (transfer.kind == TransferKind::kReturn) continue;
      }
      if (++depth <= deepest) [[likely]] {
        Entry& entry = entry_for(frames_[depth - 1].path, transfer.function);
        ++entry.calls;
        frames_[depth] = {&entry, now, entry.path};
      } else {
        paths_.was_too_deep_.store(true, std::memory_order_relaxed);
      }
    }
  }

  void finish() override {
    for (const Entry& entry : cache_.entries()) hand_in(entry);
  }

 private:
  struct alignas(32) Entry {
    PathId parent = kEmptyPath;
    FunctionId function{~uint32_t{0}};
    PathId path = kEmptyPath;
    uint64_t total = 0;
    uint64_t calls = 0;
  };
  struct Frame {
    Entry* entry = nullptr;
    uint64_t start = 0;
    PathId path = kEmptyPath;
  };

  Entry& entry_for(PathId parent, FunctionId function) {
    Entry& entry = cache_.place_for(parent, function);
    if (entry.parent != parent || entry.function != function) [[unlikely]] {
      hand_in(entry);
      entry = {parent, function, paths_.tree_.child_of(parent, function)};
    }
    return entry;
  }

  void close(const Frame& frame, uint64_t now) {
    if (frame.entry->path == frame.path) [[likely]] {
      frame.entry->total += now - frame.start;
    } else {
      paths_.tree_.add_to(frame.path, now - frame.start, 0);
    }
  }

  void hand_in(const Entry& entry) {
    if (entry.path != kEmptyPath) paths_.tree_.add_to(entry.path, entry.total, entry.calls);
  }

  CallPaths& paths_;
  bool has_time_;
  PathCache<Entry> cache_;
  std::array<Frame, PathTree::kDeepestPath + 1> frames_;  // The first is the one below the span.
};

std::unique_ptr<SpanSummarizer> CallPaths::make_summarizer(unsigned workers) {
  return std::make_unique<Adder>(*this, workers);
}

void CallPaths::take_span(SpanId id, const Moment& end, std::string_view /*note*/) {
  const std::vector<OpenPath>& open = threads_[end.thread].open;
  span_bases_[id.range].push_back(
      {open.empty() ? kEmptyPath : open.back().id, static_cast<uint32_t>(open.size())});
}

void CallPaths::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    ThreadState& thread = threads_[record.moment.thread];
    const uint64_t now = context_.reading_at(record.moment);
    if (record.kind == RecordKind::kEnter && thread.open.size() == PathTree::kDeepestPath) {
      ++thread.too_deep;
      was_too_deep_.store(true, std::memory_order_relaxed);
    } else if (record.kind == RecordKind::kEnter) {
      const PathId id =
          tree_.child_of(thread.open.empty() ? kEmptyPath : thread.open.back().id, record.function);
      if (record.begins_as_guess(thread.has_had_gap)) tree_.mark_as_guess(id);
      thread.open.push_back({id, now, counts_as_call(record.via)});
    } else if (record.is_exit() && thread.too_deep > 0) {
      --thread.too_deep;
    } else if (record.is_exit()) {
      const OpenPath& closed = thread.open.back();
      tree_.add_to(closed.id, now - closed.start, closed.is_call ? 1 : 0);
      if (record.guess) tree_.mark_as_guess(closed.id);
      thread.open.pop_back();
      thread.marked = std::min(thread.marked, thread.open.size());
    } else if (record.kind == RecordKind::kGap) {
      thread.has_had_gap = true;
      for (size_t i = std::exchange(thread.marked, thread.open.size()); i < thread.open.size(); ++i)
        tree_.mark_as_guess(thread.open[i].id);
    }
  }
}

}  // namespace pt2calls
