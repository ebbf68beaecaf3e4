#include "filters/selection.h"

#include <memory>

#include "base/error.h"
#include "filters/census.h"
#include "filters/duration_filter.h"
#include "filters/frame_filter.h"
#include "filters/idle_thread_filter.h"
#include "filters/period_filter.h"
#include "filters/plt_filter.h"
#include "filters/root_filter.h"
#include "filters/window_filter.h"

namespace pt2calls {
namespace {

// Built from its end: each stage feeds the one that was added before it.
class Chain {
 public:
  explicit Chain(RecordSink& sink) : head_(&sink) {}

  template <typename Stage, typename... Arguments>
  Stage& prepend(Arguments&&... arguments) {
    auto stage = std::make_unique<Stage>(std::forward<Arguments>(arguments)..., *head_);
    Stage& added = *stage;
    head_ = stages_.emplace_back(std::move(stage)).get();
    return added;
  }

  [[nodiscard]] RecordSink& head() const { return *head_; }

 private:
  RecordSink* head_;
  std::vector<std::unique_ptr<RecordSink>> stages_;
};

bool has_window(const RecordSelection& selection) {
  return !selection.pids.empty() || !selection.tids.empty() || !selection.comms.empty() ||
         !selection.probes.empty() || !selection.between.empty();
}

bool chooses_functions(const RecordSelection& selection) {
  return !selection.only.empty() || !selection.exclude.empty() || !selection.modules.empty() ||
         !selection.excluded_modules.empty();
}

void prepend_up_to_roots(Chain& chain, const RecordSelection& selection, const Unfiltered& source,
                         RootFilter::Choice choice) {
  if (!selection.roots.empty())
    chain.prepend<RootFilter>(selection.roots, std::move(choice), source.context);
  if (has_window(selection)) chain.prepend<WindowFilter>(selection, source.context);
  if (selection.hides_plt) chain.prepend<PltFilter>(source.context.code);
  if (selection.period) chain.prepend<PeriodFilter>(*selection.period, source.origin);
}

// Costs a pass over the trace. Of equal calls the earlier win.
std::set<uint64_t> slowest_calls(const RecordSelection& selection, const Unfiltered& source) {
  struct Nowhere final : RecordSink {
    void consume(std::span<const Record> /*records*/) override {}
    void finish() override {}
  } nowhere;
  std::set<std::pair<uint64_t, uint64_t>> slowest;
  Chain chain(nowhere);
  prepend_up_to_roots(chain, selection, source, {.on_call = [&](RootFilter::Call call) {
                        slowest.emplace(~call.length, call.number);
                        if (slowest.size() > selection.slowest)
                          slowest.erase(std::prev(slowest.end()));
                      }});
  source.read(chain.head());
  std::set<uint64_t> numbers;
  for (const auto& [rank, number] : slowest) numbers.insert(number);
  return numbers;
}

}  // namespace

void check_selection(const RecordSelection& selection, const TraceContext& context) {
  if (selection.slowest > 0 && selection.roots.empty()) {
    throw Error("--slowest picks among the calls of a function. Name it with --root FUNC.");
  }
  if (!selection.between.empty() && selection.between.size() != 2) {
    throw Error(
        "--between takes a start probe and an end probe, as in libstdcxx:throw,libstdcxx:catch");
  }
  if (!context.has_time && (selection.period || selection.min_duration_ns > 0)) {
    throw Error("the recording has no time stamps, so no {} can be chosen. Record without tsc=0.",
                selection.period ? "period" : "duration");
  }
}

std::vector<std::string> read_selected(const RecordSelection& selection, const Unfiltered& source,
                                       RecordSink& sink) {
  const bool has_names =
      has_window(selection) || chooses_functions(selection) || !selection.roots.empty();
  Chain chain(sink);
  if (has_names || selection.period || selection.min_duration_ns > 0)
    chain.prepend<IdleThreadFilter>();
  if (chooses_functions(selection) || selection.depth > 0)
    chain.prepend<FrameFilter>(selection, source.context);
  if (selection.min_duration_ns > 0) chain.prepend<DurationFilter>(selection.min_duration_ns);
  RootFilter::Choice choice;
  if (selection.slowest > 0) choice.numbers = slowest_calls(selection, source);
  prepend_up_to_roots(chain, selection, source, std::move(choice));
  const Census* census = has_names ? &chain.prepend<Census>(source.context) : nullptr;
  source.read(chain.head());
  return census == nullptr ? std::vector<std::string>{} : census->warnings_about(selection);
}

}  // namespace pt2calls
