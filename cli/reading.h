#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/progress_meter.h"
#include "cli/source.h"
#include "query/annotating.h"
#include "query/call_comparison.h"
#include "query/explaining.h"
#include "query/waits.h"
#include "views/recording_facts.h"

namespace pt2calls {

// A recording as a command's source.
class Reading final : public Source {
 public:
  explicit Reading(const ReadArguments& arguments);

  [[nodiscard]] Trace& trace() { return trace_; }
  [[nodiscard]] const Shortfall& shortfall() const { return shortfall_; }

  [[nodiscard]] const TraceContext& context() const override { return trace_.context(); }
  [[nodiscard]] unsigned jobs() const override { return trace_.jobs(); }
  [[nodiscard]] std::unique_ptr<OutputFile> open_output(const std::string& path) const override;
  // Throws if `out` would replace an input file, and keeps it as private as the recording.
  void guard_inputs_from(OutputFile& out) const;
  // A path at which the recording can be examined, even if it is standard input.
  [[nodiscard]] std::string recording_path() const;
  [[nodiscard]] const RecordSelection& selection() const override {
    return trace_.options().selection;
  }
  std::vector<std::string> with_partial_names(std::vector<std::string> functions) override {
    trace_.allow_partial_names(functions);
    return functions;
  }
  [[nodiscard]] PerfTime origin() const override { return trace_.ends().first; }
  void nest_tail_calls(bool nests) override;
  void reduce_both_ways(Reducer& siblings, Reducer& nested) override;
  void read(RecordSink& sink) override { shortfall_ = trace_.read(sink); }
  void reduce(Reducer& reducer) override { shortfall_ = trace_.reduce(reducer); }
  std::vector<Outlier> outliers() override {
    return trace_.outliers([this] { return Source::outliers(); }, shortfall_);
  }
  Meters meters(bool with_cycles) override { return trace_.meters(with_cycles); }
  std::vector<Wake> wakes_between(PerfTime from, PerfTime until) override {
    return Waits(trace_).wakes_between(from, until);
  }
  void read_with_instructions(RecordSink& sink) {
    shortfall_ = trace_.read_with_instructions(sink);
  }
  [[nodiscard]] RecordingFacts facts() {
    return {trace_.recording(), trace_.symbolizer(), trace_.context(), trace_.raw().has_value()};
  }
  void read_with_patch_sites(RecordSink& sink) { shortfall_ = trace_.read_with_patch_sites(sink); }
  CodeCounts count_instructions(const Trace::CountRequest& request) {
    CodeCounts counts;
    shortfall_ = trace_.count_instructions(request, counts);
    warn_if_patched();
    return counts;
  }
  CodeCounts count_and_reduce(Reducer& reducer) {
    CodeCounts counts;
    shortfall_ = trace_.count_and_reduce(counts, reducer);
    warn_if_patched();
    return counts;
  }
  CountedFunctions count_functions(const std::function<bool(FunctionId)>& is_wanted,
                                   bool needs_times) {
    CountedFunctions counted = pt2calls::count_functions(trace_, is_wanted, needs_times);
    shortfall_ = counted.shortfall;
    warn_if_patched();
    return counted;
  }
  Explanation explain_slow_calls(const std::vector<std::string>& functions, size_t most_causes) {
    const auto is_wanted = [&code = context().code, names = Patterns(functions)](FunctionId id) {
      return names.match_function(code.functions[id]);
    };
    Explanation result =
        pt2calls::explain_slow_calls(trace_, is_wanted, arguments_.slow, most_causes);
    shortfall_ = result.shortfall;
    return result;
  }
  CallComparison compare_with_typical_call() {
    CallComparison result = pt2calls::compare_with_typical_call(trace_, arguments_.trace.selection);
    shortfall_ = result.shortfall;
    return result;
  }
  [[nodiscard]] std::optional<Overhead> xray_overhead() const override {
    return shortfall_.xray_overhead;
  }
  void refuse_overwritten_programs() const override;
  std::vector<std::string> warnings() override;
  ExitStatus conclude() override;
  // For a command that reads two recordings.
  void name_file_in_warnings() { warning_prefix_ = trace_.recording().file.name() + ": "; }

 private:
  void warn_if_patched() const;

  const ReadArguments& arguments_;
  std::string warning_prefix_;
  ProgressMeter meter_;
  Trace trace_;
  Shortfall shortfall_;
};

struct FormatName {
  std::string_view name;
  std::string_view ending;      // An output file with this ending selects the format.
  std::string_view other_name;  // A glob for other file names that select it.
};

// Throws Error if the name promises a format of some other program.
void refuse_foreign_ending(const std::string& output, std::string_view advice);

// The index of the format that -f names, or that the output's ending chooses; else 0.
size_t choose_format(const ReadArguments& arguments, std::span<const FormatName> formats);

// For a command that writes text or JSON.
bool wants_json(const ReadArguments& arguments);

template <typename Format, size_t kCount>
std::vector<std::string_view> names_of(const std::array<Format, kCount>& formats) {
  std::vector<std::string_view> names(kCount);
  for (size_t i = 0; i < kCount; ++i) names[i] = formats[i].name.name;
  return names;
}

template <typename Format, size_t kCount>
const Format& choose_format(const ReadArguments& arguments,
                            const std::array<Format, kCount>& formats) {
  std::array<FormatName, kCount> names;
  for (size_t i = 0; i < kCount; ++i) names[i] = formats[i].name;
  return formats[choose_format(arguments, std::span<const FormatName>(names))];
}

}  // namespace pt2calls
