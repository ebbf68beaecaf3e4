#include <ranges>

#include "analysis/typical_call.h"
#include "base/short_names.h"
#include "browser/answers.h"
#include "browser/excerpts.h"
#include "browser/log_search.h"
#include "query/call_comparison.h"
#include "views/comparison.h"
#include "views/source_text.h"

namespace pt2calls::browser {
namespace {

const ThreadLog& log_of(const CallIndex& index, const LogEntry& frame) {
  return index.track(frame.record.moment.thread).log();
}

// Whether --call accepts its id.
bool is_call(const CallIndex& index, const LogEntry& frame) {
  return counts_as_call(frame.record.via) || index.context().is_later_piece(frame.record);
}

std::string command_for(const CallIndex& index, const LogEntry& frame, const LogEntry& exit) {
  const TraceContext& context = index.context();
  if (is_call(index, frame))
    return fmt::format("{} --call {}", index.command(), context.id_of(frame.record).text());
  std::string of_thread =
      fmt::format("{} --tid {}", index.command(), context.thread(frame.record.moment.thread).tid);
  if (!context.has_time || context.is_log()) return of_thread;
  const auto ns_at = [&](const LogEntry& entry) {
    return std::max<int64_t>(index.since_origin(index.tick_of(entry)), 0);
  };
  return fmt::format("{} --time {}ns,{}ns", of_thread, ns_at(frame), ns_at(exit));
}

std::string line_of_call(const CallIndex& index, const Record& enter) {
  if (enter.has_unknown_caller) return "";
  return short_text_of(
      line_in_frame(enter.call_site, index.selection().shows_inlined, index.context()));
}

// The innermost first, each with the line at which it called the one before.
Json callers_json(const CallIndex& index, const LogEntry& frame) {
  constexpr size_t kMostCallers = 200;
  const std::vector<LogEntry> stack = stack_before(log_of(index, frame), frame.place);
  Json callers = Json::array();
  const Record* callee = &frame.record;
  for (const LogEntry& caller : stack | std::views::reverse | std::views::take(kMostCallers)) {
    callers.push_back(
        {{"name", frame_name(index, caller)},
         {"function", index.functions().number_of(caller.record.function)},
         {"line", line_of_call(index, *callee)},
         {"isGuess", caller.record.guess || exit_of(log_of(index, frame), caller).record.guess},
         {"mayBeIndirect", static_cast<bool>(callee->has_unknown_caller)}});
    callee = &caller.record;
  }
  return callers;
}

Json call_json(const CallIndex& index, const LogEntry& frame) {
  const LogEntry exit = exit_of(log_of(index, frame), frame);
  Json call = frame_json(index, frame, exit);
  call.update({{"hasOverhead", index.has_overhead_marks()},
               {"command", command_for(index, frame, exit)},
               {"callers", callers_json(index, frame)}});
  return call;
}

// The pieces of an inlined call, added up.
struct Pieces final : RecordSink {
  explicit Pieces(const TraceContext& its_context) : context(its_context) {}

  void consume(std::span<const Record> records) override {
    for (const Record& record : records) {
      if (record.kind == RecordKind::kEnter && depth++ == 0)
        began = context.reading_at(record.moment);
      if (!record.is_exit() || --depth > 0) continue;
      end = context.reading_at(record.moment);
      length += end - began;
    }
  }
  void finish() override {}

  const TraceContext& context;
  size_t depth = 0;
  Tick began = 0;
  Tick end = 0;
  uint64_t length = 0;
};

using Search = std::function<std::optional<LogEntry>()>;

Search search_from_frame(const Question& question, const std::string& way) {
  const LogEntry frame = question.required_frame();
  const ThreadLog& log = log_of(question.index, frame);
  const CallIndex& index = question.index;
  if (way == "callee")
    return
        [&index, frame, tick = question.tick("tick")] { return callee_from(index, frame, tick); };
  if (way == "piece") return [&index, frame] { return next_piece_of_fiber(index, frame); };
  if (way != "left" && way != "right") throw BadRequest("there is no such 'way'");
  return [&log, frame, direction = way == "left" ? Direction::kEarlier : Direction::kLater] {
    return neighbour_in_row(log, frame, direction);
  };
}

Search search_for(const Question& question) {
  const CallIndex& index = question.index;
  const std::string& way = question.query.text("way");
  if (way == "at") {
    return [&index, thread = question.thread(question.query.text("thread")),
            tick = question.tick("tick"),
            depth = static_cast<uint32_t>(question.query.number("depth", 1, UINT32_MAX))] {
      return frame_at(index, thread, tick, depth);
    };
  }
  if (way != "next" && way != "previous") return search_from_frame(question, way);
  return [&index, function = question.function(),
          frame = question.query.has("call") ? question.frame() : std::nullopt,
          tick = question.tick("tick"),
          direction = way == "next" ? Direction::kLater : Direction::kEarlier] {
    return nearest_call(index, function, frame, tick, direction);
  };
}

Json differences_json(const CallIndex& index, const CallComparison& result) {
  constexpr size_t kMostCauses = 8;
  const TraceContext& context = index.context();
  Json whole = comparison_json(
      {.comparison = result.comparison,
       .labels = {result.typical.text(), ""},
       .quantity = context.is_log() ? Quantity::kTime : result.telling_quantity(context),
       .has_time = context.has_time,
       .top = kMostCauses});
  whole.erase("functions");
  whole["others"] = result.others;
  for (Json& cause : whole["paths"]) {
    for (Json& name : cause["path"]) name = printable(short_name(name.get<std::string>()));
  }
  return whole;
}

}  // namespace

Json frame_json(const CallIndex& index, const LogEntry& frame, const LogEntry& exit) {
  const Moment& from = frame.record.moment;
  const Moment& until = exit.record.moment;
  const std::optional<FiberPiece> piece =
      index.track(from.thread).fibers().piece_at(index.tick_of(frame), from.insns);
  return {{"name", frame_name(index, frame)},
          {"fiber", piece ? name_of_stack(piece->stack, index.context()) : ""},
          {"id", is_call(index, frame) ? index.context().id_of(frame.record).text() : ""},
          {"thread", index_of(from.thread)},
          {"depth", frame.depth},
          {"function", index.functions().number_of(frame.record.function)},
          {"start", index.since_origin(index.tick_of(frame))},
          {"end", index.since_origin(index.tick_of(exit))},
          {"insns", until.insns - from.insns},
          {"offCpu", until.off_cpu_ns - from.off_cpu_ns},
          {"enteredBy", name_of(frame.record.via)},
          {"leftBy", name_of(exit.record.via)},
          {"isGuess", frame.record.guess || exit.record.guess},
          {"gaps", exit.gaps - frame.gaps},
          {"line", line_of_call(index, frame.record)}};
}

Work find_work(const Question& question) {
  return [&index = question.index, search = search_for(question)](Progress&) {
    const std::optional<LogEntry> frame = search();
    return frame ? call_json(index, *frame) : Json();
  };
}

Work call_work(const Question& question) {
  return [&index = question.index, frame = question.frame()](Progress& progress) {
    if (!frame) return Json();
    Json call = call_json(index, *frame);
    if (frame->record.via != ViaKind::kInline) return call;
    Pieces pieces(index.context());
    read_call(index, *frame, pieces, progress);
    call["allPieces"] = {{"end", index.since_origin(pieces.end)}, {"length", pieces.length}};
    return call;
  };
}

// Does what compare_with_typical_call() does, but finds the two calls in the logs.
Work comparison_work(const Question& question) {
  return [&index = question.index, frame = question.required_frame()](Progress& progress) {
    const TraceContext& context = index.context();
    const FunctionId function = frame.record.function;
    TypicalCall finder(context, function, context.id_of(frame.record));
    reduce_function(index, function, finder, progress);
    const std::optional<TimedCall> median = finder.median();
    if (!median) return Json();
    const CallId typical = context.id_of(median->enter);
    const std::optional<LogEntry> typical_frame = frame_with_id(index, typical, 0);
    if (!typical_frame) return Json();
    ComparedRun usual(context, index.selection());
    ComparedRun odd(context, index.selection());
    read_call(index, *typical_frame, usual, progress);
    read_call(index, frame, odd, progress);
    const auto module_name = [&](size_t, ModuleId id) { return context.code.modules[id].name; };
    return differences_json(
        index, {compare({&usual, &odd}, module_name), function, typical, finder.count()});
  };
}

}  // namespace pt2calls::browser
