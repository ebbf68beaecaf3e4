#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "base/watched_mapping.h"
#include "browser/log_search.h"
#include "browser/saved_page.h"
#include "browser/site.h"
#include "cli/browser_opener.h"
#include "cli/filter_words.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "filters/filter_chain.h"
#include "query/warnings.h"

namespace pt2calls {
namespace {

// A kind of frame that the page can turn on and off, by opening the input again.
struct SwitchedOption {
  const char* name;
  const char* label;
  bool (*is_on)(const TraceOptions&);
  void (*set)(TraceOptions&, bool is_on);
  std::array<const char*, 2> words;  // What a command line needs when the switch is off, and on.
  // Returns why the switch cannot be changed for this input, or an empty string.
  const char* (*obstacle)(browser::Subject&);
};

const char* obstacle_to_kernel(browser::Subject& subject) {
  const Trace* const trace = subject.trace();
  if (trace == nullptr || trace->raw() || !trace->recording().config.includes_kernel)
    return "The kernel was not traced.";
  if (!trace->recording().config.includes_user_space) return "Only the kernel was traced.";
  if (trace->symbolizer().plan().kcore_folder.empty())
    return "The recording has no copy of the kernel's code.";
  return trace->options().engine == EngineChoice::kLibipt
             ? "--engine libipt does not follow the kernel."
             : "";
}

constexpr auto kSwitchedOptions = std::to_array<SwitchedOption>({
    {"inline",
     "Inlined",
     [](const TraceOptions& options) { return options.selection.shows_inlined; },
     [](TraceOptions& options, bool is_on) { options.selection.shows_inlined = is_on; },
     {"", " --inline"},
     [](browser::Subject& subject) {
       return subject.context().is_log() ? "An XRay log has no inlined calls." : "";
     }},
    {"kernel",
     "Kernel",
     [](const TraceOptions& options) { return options.shows_kernel; },
     [](TraceOptions& options, bool is_on) { options.shows_kernel = is_on; },
     {"", " --kernel"},
     obstacle_to_kernel},
    {"plt",
     "PLT stubs",
     [](const TraceOptions& options) { return !options.selection.hides_plt; },
     [](TraceOptions& options, bool is_on) { options.selection.hides_plt = !is_on; },
     {" --plt hide", ""},
     [](browser::Subject&) { return ""; }},
});

class BrowsedSource final : public browser::Subject {
 public:
  // `file` is the name that the user gave.
  BrowsedSource(ReadArguments arguments, std::string file)
      : arguments_(std::move(arguments)),
        file_(std::move(file)),
        source_(open_source(arguments_)),
        reading_(dynamic_cast<Reading*>(source_.get())) {}

  [[nodiscard]] const TraceContext& context() const override { return source_->context(); }
  [[nodiscard]] const RecordSelection& selection() const override { return source_->selection(); }
  [[nodiscard]] Trace* trace() override {
    return reading_ == nullptr ? nullptr : &reading_->trace();
  }
  [[nodiscard]] PerfTime origin() const override { return source_->origin(); }
  void refuse_overwritten_programs() const override { source_->refuse_overwritten_programs(); }

  std::vector<std::string> read(RecordSink& sink) override {
    if (reading_ == nullptr) {
      source_->read(sink);
      source_->conclude();
      return source_->warnings();
    }
    const bool adds_probes = show_probes(reading_->trace());
    reading_->read(sink);
    reading_->trace().leave_cache();
    Shortfall shortfall = reading_->shortfall();
    std::erase_if(shortfall.unmatched, [&](const std::string& warning) {
      return adds_probes && warning.starts_with("--probes");
    });
    std::vector<std::string> warnings = summarize(reading_->trace(), shortfall).warnings;
    for (const std::string& warning : warnings) warn(arguments_, warning);
    return warnings;
  }

  [[nodiscard]] std::string command() const override {
    std::string text = reading_ == nullptr ? "pt2calls symbolize" : "pt2calls";
    text += words_for_input(arguments_, file_);
    if (selection().nests_tail_calls) text += " --tail-calls nested";
    for (const SwitchedOption& option : kSwitchedOptions)
      text += option.words[option.is_on(arguments_.trace) ? 1 : 0];
    return text;
  }

  [[nodiscard]] const Source& source() const { return *source_; }

 private:
  // Shows all probes unless the user has named some. Returns whether it had to add the pattern "*".
  static bool show_probes(Trace& trace) {
    trace.report_all_probes();
    RecordSelection selection = trace.options().selection;
    if (!has_window(selection) || !selection.probes.empty()) return false;
    selection.probes = {"*"};
    trace.select(std::move(selection), trace.options().xray_overhead);
    return true;
  }

  ReadArguments arguments_;
  std::string file_;
  std::unique_ptr<Source> source_;
  Reading* reading_;  // Null for a log.
};

// The page gets the whole recording's index, so that it can hold a chosen call against the others.
ExitStatus save_page(ReadArguments arguments, browser::Setting setting) {
  if (!arguments.output.ends_with(".html"))
    throw Error("{}: this command writes only .html files", arguments.output);
  const std::optional<CallId> id = std::exchange(arguments.trace.selection.call, std::nullopt);
  arguments.trace.selection.shows_inlined |= id && id->inline_depth > 0;
  arguments.trace.shows_kernel |= id && id->in_kernel;
  setting.other_filters = words_for_other_filters(arguments.trace.selection);
  auto subject = std::make_unique<BrowsedSource>(arguments, setting.title);
  const auto out = subject->source().open_output(arguments.output);
  browser::Progress progress([](std::optional<double>) { return true; });
  const browser::CallIndex index(std::move(subject), progress);
  browser::Finding finding{.has_source = arguments.view.shows_source};
  if (id) finding.call = browser::frame_with_id(index, *id, 0);
  if (id && !finding.call)
    throw Error("--call {}: no call that is shown has this id. 'pt2calls list FUNC' gives the ids.",
                id->text());
  out->write(browser::saved_page(setting, index, finding, progress));
  out->commit();
  return ExitStatus::kDone;
}

bool is_set(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0';
}

}  // namespace

ExitStatus browse_command(const ReadArguments& typed) {
  ReadArguments arguments = typed;
  // A pipe can be read only once, and each switch opens the input again.
  std::optional<MappedFile> copy;
  if (std::error_code absent; typed.file == "-" || std::filesystem::is_fifo(typed.file, absent)) {
    copy = MappedFile::open_input(typed.file);
    arguments.file = fmt::format("/proc/self/fd/{}", copy->descriptor().fd());
  }
  browser::Setting setting{.title = typed.file,
                           .period = words_for_period(typed.trace.selection),
                           .other_filters = words_for_other_filters(typed.trace.selection),
                           .names = typed.view.names,
                           .sources = typed.view.sources};
  if (typed.output != "-") return save_page(std::move(arguments), std::move(setting));
  // An overwritten file then fails the answers that need it, and the server goes on.
  survive_shrinking_files();
  auto first = std::make_unique<BrowsedSource>(arguments, typed.file);
  for (const SwitchedOption& option : kSwitchedOptions) {
    setting.switches.push_back({option.name, option.label, option.obstacle(*first)});
    if (option.is_on(typed.trace)) setting.first_frames.emplace(option.name);
  }
  std::error_code unknown;
  const auto written_at = std::filesystem::last_write_time(arguments.file, unknown);
  setting.open = [&](const browser::Frames& frames) {
    if (std::error_code gone; std::filesystem::last_write_time(arguments.file, gone) != written_at)
      throw Error("{}: it has changed since this page was opened. Start pt2calls browse again.",
                  typed.file);
    ReadArguments changed = arguments;
    changed.is_quiet = true;
    for (const SwitchedOption& option : kSwitchedOptions)
      option.set(changed.trace, frames.contains(option.name));
    return std::make_unique<BrowsedSource>(std::move(changed), typed.file);
  };

  browser::Site site(std::move(setting));
  site.start(std::move(first), typed.browse.port, [&](const std::string& url) {
    OutputFile out("-");
    out.write(url + "\n");
    out.commit();
    if (!typed.is_quiet) tell("serving until you press Ctrl-C");
    if (typed.browse.opens_browser && (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")))
      open_in_browser(url, [&typed](const std::string& cause) {
        warn(typed, cause + ". Open the URL yourself.");
      });
  });
  for (;;) pause();
}

}  // namespace pt2calls
