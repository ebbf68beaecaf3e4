#include "analysis/merged_calls.h"

#include <algorithm>
#include <atomic>

#include "analysis/path_cache.h"

namespace pt2calls {

class MergedCalls::Adder final : public SpanSummarizer {
 public:
  Adder(MergedCalls& graph, unsigned workers) : graph_(graph), cache_(workers) {}

  [[gnu::flatten]] void add(SpanId id, const Span& span, std::string& /*notes*/) override {
    const std::span<const Transfer> transfers = span.all_transfers();
    if (frames_.size() <= transfers.size()) frames_.resize(transfers.size() + 1);
    const PathId caller = graph_.span_callers_.values()[index_of(id.range)][id.number];
    // The join has charged the whole span to the caller. This entry collects the caller's real self
    // cost, so that the rest can be subtracted at the end.
    Entry below{.node = caller};
    Frame* top = frames_.data();
    *top = {&below, caller};
    const Transfer* last = transfers.data();
    for (const Transfer& transfer : transfers) {
      if (!transfer.moves_between_functions()) [[unlikely]]
        continue;
      charge(*top, *last, transfer);
      last = &transfer;
      if (transfer.kind == TransferKind::kCall) {
        top = push(top, transfer.function, false);
      } else if (transfer.kind == TransferKind::kReturn) {
        while ((top--)->is_nested) {
        }
      } else {
        top = jump(top, transfer.function);
      }
    }
    graph_.add_to(caller, below.ns - (last->time - transfers.front().time),
                  below.insns - (last->insns - transfers.front().insns), 0);
  }

  void finish() override {
    for (const Entry& entry : cache_.entries()) hand_in(entry);
  }

 private:
  struct alignas(32) Entry {
    PathId caller = kEmptyPath;
    FunctionId function{~uint32_t{0}};
    PathId node = kEmptyPath;
    uint32_t calls = 0;
    uint64_t ns = 0;
    uint64_t insns = 0;
  };

  struct Frame {
    Entry* entry = nullptr;
    PathId node = kEmptyPath;
    FunctionId function{};
    bool is_nested = false;  // It was tail-called, and nests under the frame that jumped to it.
  };

  void charge(const Frame& frame, const Transfer& from, const Transfer& to) {
    if (frame.entry->node == frame.node) [[likely]] {
      frame.entry->ns += to.time - from.time;
      frame.entry->insns += to.insns - from.insns;
    } else {
      graph_.add_to(frame.node, to.time - from.time, to.insns - from.insns, 0);
    }
  }

  Frame* push(Frame* top, FunctionId function, bool is_nested) {
    Entry& entry = cache_.place_for(top->node, function);
    if (entry.caller != top->node || entry.function != function || entry.calls == UINT32_MAX)
        [[unlikely]] {
      hand_in(entry);
      entry = {top->node, function, graph_.node_for_call(top->node, function)};
    }
    ++entry.calls;
    top[1] = {&entry, entry.node, function, is_nested};
    return top + 1;
  }

  bool is_stub(FunctionId function) {
    std::optional<bool>& known = stubs_[function];
    if (!known) [[unlikely]]
      known = graph_.context_.code.functions[function].role == Role::kPltStub;
    return *known;
  }

  // By the same rules as TailCallNester.
  Frame* jump(Frame* top, FunctionId target) {
    Frame* frame = top;
    while (frame->function != target && frame->is_nested) --frame;
    if (graph_.nests_tail_calls_ && frame->function == target) return frame;
    const bool is_replaced = !graph_.nests_tail_calls_ || is_stub(top->function);
    return is_replaced ? push(top - 1, target, top->is_nested) : push(top, target, true);
  }

  [[gnu::noinline]] void hand_in(const Entry& entry) {
    if (entry.node == kEmptyPath) return;
    const bool is_own = graph_.nodes_[entry.node].function == entry.function;
    graph_.add_to(entry.node, entry.ns, entry.insns, is_own ? entry.calls : 0);
  }

  MergedCalls& graph_;
  PathCache<Entry> cache_;
  PerId<FunctionId, std::optional<bool>> stubs_;
  std::vector<Frame> frames_;  // The first is the one below the span.
};

MergedCalls::MergedCalls(const TraceContext& context, bool nests_tail_calls,
                         std::function<bool(FunctionId)> is_leaf)
    : context_(context), nests_tail_calls_(nests_tail_calls), is_leaf_(std::move(is_leaf)) {
  nodes_.add({});
}

std::unique_ptr<SpanSummarizer> MergedCalls::make_summarizer(unsigned workers) {
  return std::make_unique<Adder>(*this, workers);
}

[[gnu::noinline]] PathId MergedCalls::node_for_call(PathId caller, FunctionId function) {
  if (nodes_[caller].is_leaf) return caller;
  Shard& shard = shards_[index_of(caller) % shards_.size()];
  const std::scoped_lock lock(shard.mutex);
  PathId& callee = shard.callees[std::pair(caller, function)];
  if (callee != kEmptyPath) return callee;
  callee = caller;
  while (callee != kEmptyPath && nodes_[callee].function != function)
    callee = nodes_[callee].parent;
  if (callee == kEmptyPath)
    return callee =
               nodes_.add({.function = function, .parent = caller, .is_leaf = is_leaf_(function)});
  if (callee != caller) {
    nodes_[caller].recurses = true;
    std::atomic_ref(nodes_[callee].is_reentered).store(true, std::memory_order_relaxed);
  }
  return callee;
}

void MergedCalls::add_to(PathId id, uint64_t ns, uint64_t insns, uint64_t calls) {
  Node& node = nodes_[id];
  std::atomic_ref(node.ns).fetch_add(ns, std::memory_order_relaxed);
  std::atomic_ref(node.insns).fetch_add(insns, std::memory_order_relaxed);
  if (calls > 0) std::atomic_ref(node.calls).fetch_add(calls, std::memory_order_relaxed);
}

void MergedCalls::take_span(SpanId id, const Moment& end, std::string_view /*note*/) {
  span_callers_[id.range].push_back(threads_[end.thread].top());
}

// This needs no atomics, because workers add nothing until the last record has been consumed.
void MergedCalls::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    ThreadState& thread = threads_[record.moment.thread];
    Node& top = nodes_[thread.top()];
    top.ns += record.moment.time - thread.last.time;
    top.insns += record.moment.insns - thread.last.insns;
    thread.last = record.moment;
    if (record.kind == RecordKind::kEnter) {
      Node& node = nodes_[thread.open.emplace_back(node_for_call(thread.top(), record.function))];
      node.calls += node.function == record.function && counts_as_call(record.via) ? 1 : 0;
      node.has_guess |= record.begins_as_guess(thread.has_had_gap);
    } else if (record.is_exit()) {
      top.has_guess |= record.guess;
      thread.open.pop_back();
      thread.marked = std::min(thread.marked, thread.open.size());
    } else if (record.kind == RecordKind::kGap) {
      thread.has_had_gap = true;
      for (; thread.marked < thread.open.size(); ++thread.marked)
        nodes_[thread.open[thread.marked]].has_guess = true;
    }
  }
}

}  // namespace pt2calls
