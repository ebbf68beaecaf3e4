#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/xray_objects.h"
#include "filters/partial_names.h"
#include "filters/selection.h"
#include "xray/log_records.h"

namespace pt2calls {
namespace {

// XRay's logs, named by themselves, from a recording of the same build, or from files that the user
// names.
class LogSource final : public Source {
 public:
  LogSource(ReadArguments arguments, std::vector<std::string> paths)
      : arguments_(std::move(arguments)),
        selection_(std::exchange(arguments_.trace.selection, {})),
        paths_(std::move(paths)),
        log_(xray::read_logs(paths_)) {
    if (arguments_.xray.recording.empty()) {
      open_named_files();
    } else {
      open_recording();
    }
    allow_partial_names(function_lists_of(selection_));
  }

  [[nodiscard]] const TraceContext& context() const override { return records_->context(); }

  [[nodiscard]] std::unique_ptr<OutputFile> open_output(const std::string& path) const override {
    auto out = reading_ ? reading_->open_output(path) : std::make_unique<OutputFile>(path);
    guard_logs_from(*out, paths_);
    for (const Module& module : modules_) out->refuse_to_replace(module.path);
    return out;
  }

  [[nodiscard]] const RecordSelection& selection() const override { return selection_; }
  [[nodiscard]] PerfTime origin() const override { return records_->first_time(); }

  std::vector<std::string> with_partial_names(std::vector<std::string> functions) override {
    allow_partial_names({&functions});
    return functions;
  }

  void read(RecordSink& sink) override {
    check_selection(selection_, context());
    unmatched_ = read_selected(selection_,
                               {.context = context(),
                                .read = [this](RecordSink& all) { records_->read(all); },
                                .length_ns = [this] { return records_->length_ns(); }},
                               sink);
    refuse_overwritten_programs();
  }

  void refuse_overwritten_programs() const override {
    if (symbolizer_) symbolizer_->refuse_overwritten_files();
    if (reading_) reading_->refuse_overwritten_programs();
  }

  std::vector<std::string> warnings() override {
    std::vector<std::string> all = own_warnings();
    if (reading_) std::ranges::move(reading_->warnings(), std::back_inserter(all));
    return all;
  }

  ExitStatus conclude() override {
    for (const std::string& warning : own_warnings()) warn(arguments_, warning);
    return reading_ ? reading_->conclude() : ExitStatus::kDone;
  }

 private:
  [[nodiscard]] std::vector<std::string> own_warnings() const {
    std::vector<std::string> all = unmatched_;
    std::ranges::move(warnings_of_unknown_objects(*namer_), std::back_inserter(all));
    return all;
  }

  void allow_partial_names(std::vector<std::vector<std::string>*> lists) {
    PartialNames names(std::move(lists), context(), false);
    if (names.are_all_exact()) return;
    NoSink nowhere;
    records_->read(nowhere);
    names.complete();
  }

  void name_with(Symbolizer& symbolizer, xray::IdNamer::ObjectsOf objects_of) {
    namer_ = std::make_unique<xray::IdNamer>(log_, std::move(objects_of), symbolizer);
    records_ = std::make_unique<xray::LogRecords>(log_, *namer_, symbolizer);
  }

  void open_recording() {
    arguments_.file = arguments_.xray.recording;
    reading_ = std::make_unique<Reading>(arguments_);
    Trace& trace = reading_->trace();
    watcher_ = std::make_unique<xray::ObjectWatcher>(trace.context(), trace.symbolizer(),
                                                     stated_objects(arguments_.xray, trace));
    reading_->read_with_patch_sites(*watcher_);
    name_with(trace.symbolizer(),
              [this](int32_t pid) -> const auto& { return watcher_->objects_of(pid); });
  }

  void open_named_files() {
    if (arguments_.xray.program.empty() && log_.names.empty()) {
      throw Error(
          "{}: this XRay log has no names. Give --exe PROG, or --recording FILE to 'pt2calls "
          "symbolize'.",
          paths_.front());
    }
    for (const auto& [number, path] : named_objects(arguments_.xray)) {
      stated_[number] = ModuleId{static_cast<uint32_t>(modules_.size())};
      modules_.push_back({std::filesystem::absolute(path).lexically_normal(), base_name(path),
                          ElfFile::open(path)->build_id()});
    }
    symbolizer_ = std::make_unique<Symbolizer>(modules_, SearchPlan{arguments_.trace.search});
    for (const auto& [number, module] : stated_)
      require_sleds(symbolizer_->image(module), modules_[index_of(module)]);
    name_with(*symbolizer_, [this](int32_t) -> const auto& { return stated_; });
  }

  ReadArguments arguments_;
  RecordSelection selection_;  // Applies to the log, not to the recording that supplies its names.
  std::vector<std::string> unmatched_;
  std::vector<std::string> paths_;
  xray::Log log_;
  // With a recording.
  std::unique_ptr<Reading> reading_;
  std::unique_ptr<xray::ObjectWatcher> watcher_;
  // Without one.
  std::vector<Module> modules_;
  std::unique_ptr<Symbolizer> symbolizer_;
  xray::ObjectTable stated_;

  std::unique_ptr<xray::IdNamer> namer_;
  std::unique_ptr<xray::LogRecords> records_;
};

}  // namespace

void guard_logs_from(OutputFile& out, const std::vector<std::string>& logs) {
  for (const std::string& log : logs) {
    const std::string path = log == "-" ? "/dev/stdin" : log;
    out.keep_as_private_as(path);
    out.refuse_to_replace(path);
  }
}

std::unique_ptr<Source> open_source(const ReadArguments& arguments) {
  if (!arguments.xray.logs.empty())
    return std::make_unique<LogSource>(arguments, arguments.xray.logs);
  if (!arguments.xray.program.empty() ||
      (!arguments.trace.raw && xray::is_xray_log(arguments.file))) {
    return std::make_unique<LogSource>(arguments, std::vector{arguments.file});
  }
  return std::make_unique<Reading>(arguments);
}

}  // namespace pt2calls
