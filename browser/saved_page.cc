// A saved page is the usual one, with all its files inside it. In place of the server it has the
// frames of one finding, from which page/saved_answers.js works out the answers.

#include "browser/saved_page.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>
#include <set>

#include "browser/log_search.h"
#include "browser/page_files.h"

namespace pt2calls::browser {
namespace {

constexpr size_t kMostSavedFrames = 100'000;
constexpr size_t kMostSavedSources = 20;

class SavedFrames {
 public:
  SavedFrames(const CallIndex& index, const Finding& finding) : index_(index), finding_(finding) {}

  // The frames that touch the finding's time, in the order of their enters.
  Json of_thread(ThreadId thread) {
    const ThreadLog& log = index_.track(thread).log();
    const LogPlace begin =
        finding_.call ? finding_.call->place : place_at(index_, thread, finding_.from);
    std::vector<std::pair<LogEntry, LogEntry>> frames;
    std::vector<size_t> open;
    const auto enter = [&](const LogEntry& entry) {
      if (++count_ > kMostSavedFrames)
        throw Error(
            "a saved page holds up to {} frames, and this has more. Choose a shorter period or a "
            "smaller call, or leave some out with --min-duration, --depth or --tid.",
            kMostSavedFrames);
      open.push_back(frames.size());
      frames.emplace_back(entry, entry);
    };
    for (const LogEntry& entry : stack_before(log, begin)) enter(entry);
    bool is_over = false;
    const auto may_matter = [&](const Depths& part) {
      return !is_over || part.least_depth < open.size();
    };
    log.scan(begin, may_matter, may_matter, [&](const LogEntry& entry) {
      is_over |= index_.tick_of(entry) > finding_.to;
      if (entry.record.kind == RecordKind::kEnter && !is_over) enter(entry);
      if (entry.record.is_exit() && entry.depth == open.size()) {
        frames[open.back()].second = entry;
        open.pop_back();
        is_over |= finding_.call && entry.depth == finding_.call->depth;
      }
      return !is_over || !open.empty();
    });
    Json rows = Json::array();
    for (const auto& [first, last] : frames) rows.push_back(row_of(first, last));
    return rows;
  }

  std::map<FunctionId, uint64_t> insns_by_function;

 private:
  // The fields are those of `SavedRow` in page/types.js.
  Json row_of(const LogEntry& frame, const LogEntry& exit) {
    const Json call = frame_json(index_, frame, exit);
    insns_by_function[frame.record.function] += call["insns"].get<uint64_t>();
    Json row = Json::array();
    for (const char* key : {"name", "depth", "function", "start", "end", "insns", "offCpu",
                            "enteredBy", "leftBy", "isGuess", "gaps", "line", "fiber"})
      row.push_back(call[key]);
    row.push_back(!call["id"].get<std::string>().empty());
    return row;
  }

  const CallIndex& index_;
  const Finding& finding_;
  size_t count_ = 0;
};

using Parameters = std::multimap<std::string, std::string>;

Parameters scope_of(const Finding& finding, const CallIndex& index) {
  if (finding.call) return {{"call", frame_name(index, *finding.call)}};
  if (!index.context().has_time) return {};
  const auto since_origin = [&](Tick tick) {
    return std::to_string(std::max(tick, index.origin()) - index.origin());
  };
  return {{"from", since_origin(finding.from)}, {"to", since_origin(finding.to + 1)}};
}

// Answers that need the recording are kept by their questions.
class KeptAnswers {
 public:
  KeptAnswers(const Setting& setting, const CallIndex& index, Progress& progress)
      : setting_(setting), index_(index), progress_(progress) {}

  void keep(const char* name, Work (*prepare)(const Question&), const Parameters& parameters) {
    answers.push_back({{"name", name},
                       {"parameters", parameters},
                       {"answer", prepare({setting_, index_, Query(parameters)})(progress_)}});
  }

  Json answers = Json::array();

 private:
  const Setting& setting_;
  const CallIndex& index_;
  Progress& progress_;
};

Json kept_answers(const Setting& setting, const CallIndex& index, const Finding& finding,
                  const std::map<FunctionId, uint64_t>& insns_by_function, Progress& progress) {
  KeptAnswers kept(setting, index, progress);
  const auto number_of = [&](FunctionId id) {
    return std::to_string(index.functions().number_of(id));
  };
  const bool has_source = finding.has_source && index.has_trace();
  if (finding.call && counts_as_call(finding.call->record.via)) {
    const std::string name = frame_name(index, *finding.call);
    const FunctionId function = finding.call->record.function;
    kept.keep("comparison", comparison_work, {{"call", name}});
    if (index.has_trace() && index.context().has_time && !index.context().is_inlined(function))
      kept.keep("delay", delay_work, {{"function", number_of(function)}});
    if (has_source) kept.keep("source", source_work, {{"call", name}});
  }
  if (!has_source) return kept.answers;
  std::vector<std::pair<FunctionId, uint64_t>> largest(insns_by_function.begin(),
                                                       insns_by_function.end());
  std::ranges::sort(largest, {}, [&](const auto& one) {
    return std::pair(~one.second, index.functions().number_of(one.first));
  });
  largest.resize(std::min(largest.size(), kMostSavedSources));
  std::set<FunctionId> functions;
  for (const auto& [function, insns] : largest) functions.insert(function);
  for (const Crash& crash : index.crashes()) {
    if (insns_by_function.contains(crash.function)) functions.insert(crash.function);
  }
  // In the order of their numbers, which does not depend on the workers.
  std::set<std::string> numbers;
  std::ranges::transform(functions, std::inserter(numbers, numbers.end()), number_of);
  for (const std::string& number : numbers) {
    Parameters parameters = scope_of(finding, index);
    parameters.emplace("function", number);
    kept.keep("source", source_work, parameters);
  }
  return kept.answers;
}

Json saved_data(const Setting& setting, const CallIndex& index, const Finding& finding,
                Progress& progress) {
  constexpr uint64_t kStepsOfMarks = 100'000;
  const Window window{finding.from, finding.to, 1 + ((finding.to - finding.from) / kStepsOfMarks)};
  SavedFrames frames(index, finding);
  Json whole = overview(setting, index, {});
  Json tracks = Json::array();
  Json threads = Json::array();
  for (const Json& thread : whole["threads"]) {
    const ThreadId id{thread["id"].get<uint32_t>()};
    if (finding.call && finding.call->record.moment.thread != id) continue;
    Json rows = frames.of_thread(id);
    if (rows.empty()) continue;
    threads.push_back(thread);
    tracks.push_back({{"rows", std::move(rows)},
                      {"marks", marks_json(index, index.track(id).marks_in(window))}});
  }
  if (threads.empty()) throw Error("no call is shown here, so there is nothing to save");
  Json functions = Json::object();
  for (uint32_t number = 0; number < index.functions().rows().size(); ++number) {
    if (frames.insns_by_function.contains(index.functions().rows()[number].id))
      functions[std::to_string(number)] = std::move(whole["functions"][number]);
  }
  whole.update({{"threads", std::move(threads)},
                {"functions", Json::array()},
                {"switches", Json::array()},
                {"from", std::max<int64_t>(index.since_origin(finding.from), 0)},
                {"to", index.since_origin(finding.to)}});
  if (index.has_overhead_marks())
    whole["warnings"].push_back(
        "XRay had patched this process, and the times here include its logging.");
  return {{"overview", std::move(whole)},
          {"functions", std::move(functions)},
          {"tracks", std::move(tracks)},
          {"call", finding.call ? frame_name(index, *finding.call) : ""},
          {"answers", kept_answers(setting, index, finding, frames.insns_by_function, progress)}};
}

std::string data_url(std::string_view type, const std::string& text) {
  return fmt::format("data:{};base64,{}", type, absl::Base64Escape(text));
}

// A module from a data URL has no place from which a relative name could count. So the modules name
// each other by bare names, which an import map resolves.
std::string page_with(const Json& data) {
  Json imports;
  std::vector<std::pair<std::string, std::string>> changes;
  std::string page;
  for (const auto& [name, file] : page_files()) {
    const std::string text(file);
    if (name.ends_with(".html")) {
      page = text;
    } else if (name.ends_with(".js")) {
      imports[std::string(name)] =
          data_url("text/javascript;charset=utf-8", absl::StrReplaceAll(text, {{"'./", "'"}}));
    } else {
      changes.emplace_back(
          fmt::format("\"{}\"", name),
          fmt::format(
              "\"{}\"",
              data_url(name.ends_with(".css") ? "text/css;charset=utf-8" : "image/svg+xml", text)));
    }
  }
  changes.emplace_back(
      "<title>",
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src data: "
      "'unsafe-inline'; style-src data:; img-src data:; base-uri 'none'; form-action 'none'\">\n  "
      "<title>");
  changes.emplace_back(R"(<script type="module" src="main.js"></script>)",
                       fmt::format(R"(<script type="importmap">{}</script>
  <script type="application/json" id="saved">{}</script>
  <script type="module">import 'main.js';</script>)",
                                   to_text({{"imports", imports}}),
                                   absl::StrReplaceAll(to_text(data), {{"<", "\\u003c"}})));
  return absl::StrReplaceAll(page, changes);
}

}  // namespace

std::string saved_page(const Setting& setting, const CallIndex& index, const Finding& finding,
                       Progress& progress) {
  Finding bounded = finding;
  if (const std::optional<LogEntry>& call = finding.call) {
    bounded.from = index.tick_of(*call);
    bounded.to = index.tick_of(exit_of(index.track(call->record.moment.thread).log(), *call));
  } else {
    const auto [first, last] = index.extent();
    bounded.from = std::clamp(finding.from, first, last);
    bounded.to = std::clamp(finding.to, bounded.from, last);
  }
  return page_with(saved_data(setting, index, bounded, progress));
}

Work page_work(const Question& question) {
  Finding finding{.has_source = question.query.has("source")};
  if (question.query.has("call")) {
    finding.call = question.required_frame();
  } else {
    finding.from = question.tick("from");
    finding.to = question.tick("to");
  }
  return [&setting = question.setting, &index = question.index, finding](Progress& progress) {
    return Json(saved_page(setting, index, finding, progress));
  };
}

}  // namespace pt2calls::browser
