#include "analysis/call_pairer.h"
#include "analysis/call_paths.h"
#include "analysis/calls_by_step.h"
#include "analysis/graph.h"
#include "analysis/profile.h"
#include "browser/answers.h"
#include "browser/excerpts.h"
#include "filters/selection.h"

namespace pt2calls::browser {
namespace {

using ReduceScope = std::function<void(Reducer&, Progress&)>;

// One call, a period, or else the whole.
ReduceScope scope_of(const Question& question) {
  const CallIndex& index = question.index;
  if (question.query.has("call")) {
    return [&index, frame = question.required_frame()](Reducer& reducer, Progress& progress) {
      CallPairer pairer(reducer);
      read_call(index, frame, pairer, progress);
    };
  }
  const bool is_whole = !question.query.has("from") && !question.query.has("to");
  const Tick from = is_whole ? 0 : question.tick("from");
  const Tick to = is_whole ? kLastTick : question.tick("to");
  if (to < from) throw BadRequest("'to' must not be earlier than 'from'");
  return [&index, from, to](Reducer& reducer, Progress& progress) {
    reduce_period(index, from, to, reducer, progress);
  };
}

// The histogram of one function's calls, and its row in the table.
class FunctionFigures final : public Reducer {
 public:
  FunctionFigures(const TraceContext& context, FunctionId function,
                  std::unique_ptr<Reducer> profile)
      : context_(context),
        function_(function),
        steps_(context, function, kCallsOfStep),
        profile_(std::move(profile)) {}

  bool wants(FunctionId function) override { return function == function_; }
  void open(Call& call, const Call* parent) override { profile_->open(call, parent); }
  void drop(const Call& borrowed) override { profile_->drop(borrowed); }
  void add(const Call& call, const Call* parent) override {
    steps_.add(call, parent);
    profile_->add(call, parent);
  }
  std::unique_ptr<Reducer> make_share() override {
    return std::make_unique<FunctionFigures>(context_, function_, profile_->make_share());
  }
  void merge(Reducer& share) override {
    auto& other = dynamic_cast<FunctionFigures&>(share);
    steps_.merge(other.steps_);
    profile_->merge(*other.profile_);
  }
  void finish() override {
    steps_.finish();
    profile_->finish();
  }

  [[nodiscard]] const CallsByStep& steps() const { return steps_; }
  // Null if the function has none.
  [[nodiscard]] const FunctionTotals* row() const {
    return dynamic_cast<const Profile&>(*profile_).row_of(function_);
  }

 private:
  static constexpr size_t kCallsOfStep = 10;

  const TraceContext& context_;
  FunctionId function_;
  CallsByStep steps_;
  std::unique_ptr<Reducer> profile_;
};

uint64_t length_of(const CallIndex& index, uint64_t ns, uint64_t insns) {
  return index.context().has_time ? ns : insns;
}

Json percentile_json(const Histogram& lengths, uint64_t percent) {
  const std::optional<uint64_t> value = lengths.percentile(percent);
  return value ? Json(*value) : Json();
}

Json timed_call_json(const CallIndex& index, const TimedCall& call) {
  const TraceContext& context = index.context();
  return {{"id", context.id_of(call.enter).text()},
          {"tid", context.thread(call.enter.moment.thread).tid},
          {"start", index.since_origin(context.reading_at(call.enter.moment))},
          {"length", length_of(index, call.ns, call.insns)},
          {"insns", call.insns},
          {"isGuess", call.is_guess},
          {"hasEnded", call.has_ended}};
}

}  // namespace

Work graph_work(const Question& question) {
  return [&index = question.index, reduce = scope_of(question)](Progress& progress) {
    constexpr double kLeastPercent = 0.02;
    CallPaths calls(PathShape{});
    reduce(calls, progress);
    Json nodes = Json::array();
    for (const GraphNode& node : callee_graph(calls.tree(), index.context(), kLeastPercent)) {
      nodes.push_back({{"function", nodes.empty() ? 0 : index.functions().number_of(node.function)},
                       {"calls", node.calls},
                       {"total", length_of(index, node.total.ns, node.total.insns)},
                       {"isGuess", node.has_guess},
                       {"children", node.children},
                       {"restFunctions", node.rest.functions},
                       {"restTotal", length_of(index, node.rest.total.ns, node.rest.total.insns)}});
    }
    return nodes;
  };
}

Work table_work(const Question& question) {
  // The log does not say how many instructions had run at the edges of a period.
  const bool has_insns = !question.query.has("from");
  return [&index = question.index, reduce = scope_of(question), has_insns](Progress& progress) {
    Profile profile(index.context(), {});
    reduce(profile, progress);
    Json rows = Json::array();
    for (const FunctionTotals* row : profile.rows()) {
      rows.push_back({{"function", index.functions().number_of(row->function)},
                      {"calls", row->calls},
                      {"total", length_of(index, row->total.ns, row->total.insns)},
                      {"self", length_of(index, row->self.ns, row->self.insns)},
                      {"insns", value_if(has_insns, row->total.insns)},
                      {"median", percentile_json(row->durations, 50)},
                      {"max", percentile_json(row->durations, 100)},
                      {"isGuess", row->has_guess}});
    }
    return rows;
  };
}

Work function_work(const Question& question) {
  return [&index = question.index, function = question.function()](Progress& progress) {
    FunctionFigures figures(index.context(), function,
                            std::make_unique<Profile>(index.context(), Focus{}));
    reduce_function(index, function, figures, progress);
    const CallsByStep& calls = figures.steps();
    // As in the table of functions, the percentiles are of the calls whose whole length is known.
    const FunctionTotals* const row = figures.row();
    const Histogram whole_calls = row == nullptr ? Histogram() : row->durations;
    Json steps = Json::array();
    for (const CallsByStep::Step& step : calls.steps()) {
      if (steps.empty() && step.calls == 0) continue;
      Json slowest = Json::array();
      for (const TimedCall& call : step.slowest) slowest.push_back(timed_call_json(index, call));
      steps.push_back({{"from", step.from},
                       {"to", CallList::step_after(step.from)},
                       {"calls", step.calls},
                       {"slowest", std::move(slowest)}});
    }
    return Json{{"calls", calls.lengths().count()},
                {"cutShort",
                 calls.lengths().count() - std::min(calls.lengths().count(), whole_calls.count())},
                {"median", percentile_json(whole_calls, 50)},
                {"p99", percentile_json(whole_calls, 99)},
                {"max", percentile_json(whole_calls, 100)},
                {"isGuess", row != nullptr && row->has_guess},
                {"steps", std::move(steps)}};
  };
}

}  // namespace pt2calls::browser
