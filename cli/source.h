#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analysis/outliers.h"
#include "base/output_file.h"
#include "cli/commands.h"
#include "model/absence.h"
#include "model/losses.h"
#include "model/meters.h"

namespace pt2calls {

// Where a command's records come from: a recording, or XRay's logs.
class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual const TraceContext& context() const = 0;
  [[nodiscard]] virtual unsigned jobs() const { return 1; }
  // Refuses a path that would replace an input.
  [[nodiscard]] virtual std::unique_ptr<OutputFile> open_output(const std::string& path) const = 0;
  // The selection, including everything that other options imply.
  [[nodiscard]] virtual const RecordSelection& selection() const = 0;
  // Returns the names, after marking those with no exact match so that they may match partly.
  virtual std::vector<std::string> with_partial_names(std::vector<std::string> functions) = 0;
  // For the reads that follow. A log does not say where a tail call went, so there it does nothing.
  virtual void nest_tail_calls(bool /*nests*/) {}
  // Gives `siblings` the calls with tail calls as siblings, as the selection must have them, and
  // `nested` the same calls with tail calls nested. Both must add calls up by function.
  virtual void reduce_both_ways(Reducer& siblings, Reducer& nested);
  virtual void read(RecordSink& sink) = 0;
  virtual void reduce(Reducer& reducer);
  // Those that stand out furthest come first.
  virtual std::vector<Outlier> outliers();
  virtual Meters meters(bool /*with_cycles*/) { return {}; }
  // The waits that ended in the period, as far as another thread has ended them.
  virtual std::vector<Wake> wakes_between(PerfTime /*from*/, PerfTime /*until*/) { return {}; }
  // What --time counts from. Only after a read.
  [[nodiscard]] virtual PerfTime origin() const = 0;
  // What a patched run spent in XRay, if a read has taken that out.
  [[nodiscard]] virtual std::optional<Overhead> xray_overhead() const { return std::nullopt; }
  // Throws Error if a file whose code or lines it has read was overwritten since.
  virtual void refuse_overwritten_programs() const = 0;
  // What conclude() would warn of.
  virtual std::vector<std::string> warnings() = 0;
  // Says what was lost or stayed nameless, unless told to be quiet.
  virtual ExitStatus conclude() = 0;
};

// For a reducer that adds calls up by function.
void reduce_to_totals(Source& source, Reducer& reducer);

// The words that make another command read the same input, each after a space.
std::string words_for_input(const ReadArguments& arguments, const std::string& file);
// The same, and those that show the same kinds of frames.
std::string words_for_frames(const ReadArguments& arguments);

// Prints a warning, unless --quiet was given.
void warn(const ReadArguments& arguments, const std::string& warning);

// Returns a warning for each of the names that matches no function that the reads have met.
std::vector<std::string> unmatched_names(const Source& source, std::string_view option,
                                         const std::vector<std::string>& functions);
// Checks, after a read, the function names that a command was given. It warns of each name that
// matches no function, and throws Error if none of them matches.
void check_names(Source& source, const ReadArguments& arguments, std::string_view option,
                 const std::vector<std::string>& functions);

// Whether it is a perf.data or a pack.
bool is_recording(const std::string& path);
// Whether it is a recording, standard input, a pipe or an XRay log.
bool is_readable_input(const std::string& path);

// Throws if `out` would replace one of the logs, and keeps it as private as they are.
void guard_logs_from(OutputFile& out, const std::vector<std::string>& logs);

// The logs, if the arguments have any or FILE is one; else the recording.
std::unique_ptr<Source> open_source(const ReadArguments& arguments);

}  // namespace pt2calls
