#include <map>
#include <set>

#include "base/text.h"
#include "browser/answers.h"
#include "query/annotating.h"
#include "views/annotation.h"

namespace pt2calls::browser {
namespace {

constexpr size_t kMostShownLines = 5000;

// One call, or else all of a function's: within a call, in a period, or in all that is shown.
struct SourceScope {
  FunctionId function{};
  std::optional<CallId> call;
  std::optional<TimeWindow> period;
  std::optional<CallId> outer_call;
};

SourceScope source_scope_of(const Question& question) {
  const CallIndex& index = question.index;
  if (!question.query.has("function")) {
    const Record enter = question.required_frame().record;
    return {enter.function, index.context().id_of(enter)};
  }
  SourceScope scope{question.function()};
  if (question.query.has("call"))
    scope.outer_call = index.context().id_of(question.required_frame().record);
  if (!question.query.has("from")) return scope;
  if (!index.context().has_time) throw BadRequest("the recording has no time");
  scope.period = {question.tick("from") - index.origin(), question.tick("to") - index.origin()};
  return scope;
}

RecordSelection selection_for(const SourceScope& scope, const CallIndex& index) {
  const RecordSelection& shown = index.selection();
  const bool is_inlined = index.context().is_inlined(scope.function);
  // The depth leaves out the calls that it makes of its own function.
  if (scope.call)
    return {.period = shown.period,
            .depth = is_inlined ? 0U : 1U,
            .call = scope.call,
            .nests_tail_calls = true,
            .shows_inlined = is_inlined};
  RecordSelection selection = shown;
  selection.min_duration_ns = 0;
  if (scope.period) selection.period = scope.period;
  if (scope.outer_call) selection.call = scope.outer_call;
  return selection;
}

// As `annotate` counts it.
Annotation annotate_in(const SourceScope& scope, const CallIndex& index, Trace& trace) {
  const TraceContext& context = index.context();
  trace.select(selection_for(scope, index), OverheadChoice::kTakenOut);
  const auto is_wanted = [function = scope.function](FunctionId id) { return id == function; };
  CodeCounts counts;
  trace.count_instructions({holding_any(is_wanted, trace)}, counts);
  return annotate(counts, {}, is_wanted, trace.symbolizer(), context);
}

std::string why_no_lines(const Annotation& annotation, const Function& function) {
  if (function.role == Role::kMissing) return "The file with its code was not found.";
  if (!function.is_traced) return "It lies outside the address filter.";
  if (annotation.insns == 0) return "None of its own instructions ran here.";
  return annotation.lines.empty() ? "Its file has no debug information with lines." : "";
}

// The paths come from the debug information alone. No request can name one.
Json files_json(const Annotation& annotation, const SourceFiles& sources) {
  constexpr uint32_t kLinesAround = 3;
  std::map<std::string, std::set<uint32_t>> wanted;
  for (const auto& [place, figures] : annotation.lines) {
    const uint64_t last = uint64_t{place.line} + kLinesAround;
    for (uint64_t line = std::max(place.line, kLinesAround + 1) - kLinesAround; line <= last;
         ++line)
      wanted[place.path].insert(static_cast<uint32_t>(line));
  }
  Json files = Json::array();
  for (const auto& [path, numbers] : wanted) {
    const auto [text, doubt] = sources.read(path, annotation.sources.at(path));
    Json lines = Json::array();
    for (const uint32_t number : numbers) {
      if (!text || number - 1 >= text->size() || lines.size() == kMostShownLines) continue;
      const auto counted = annotation.lines.find({path, number});
      const bool has_code = counted != annotation.lines.end();
      lines.push_back({{"number", number},
                       {"text", printable_source_line((*text)[number - 1])},
                       {"count", has_code ? Json(counted->second.count) : Json()},
                       {"insns", has_code ? counted->second.insns : 0}});
    }
    files.push_back(
        {{"path", printable(path)}, {"doubt", printable(doubt)}, {"lines", std::move(lines)}});
  }
  return files;
}

}  // namespace

Work source_work(const Question& question) {
  if (!question.index.has_trace()) throw BadRequest("a log has no instructions");
  return [&index = question.index, &sources = question.setting.sources,
          scope = source_scope_of(question)](Progress& progress) {
    Json whole;
    index.use_trace(progress, [&](Trace& trace) {
      const Annotation annotation = annotate_in(scope, index, trace);
      const RecordingFacts facts{trace.recording(), trace.symbolizer(), index.context(),
                                 trace.raw().has_value()};
      Json instructions = std::move(annotation_json({facts, annotation, sources})["instructions"]);
      const size_t all = instructions.size();
      if (all > kMostShownLines) instructions.get_ref<Json::array_t&>().resize(kMostShownLines);
      whole = {
          {"isGuess", annotation.is_partial},
          {"isDoubtful", annotation.is_doubtful},
          {"whyNoLines", why_no_lines(annotation, index.context().code.functions[scope.function])},
          {"files", files_json(annotation, sources)},
          {"instructionsLeftOut", all - instructions.size()},
          {"instructions", std::move(instructions)}};
    });
    return whole;
  };
}

}  // namespace pt2calls::browser
