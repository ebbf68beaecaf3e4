#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "query/trace.h"
#include "views/shown_names.h"
#include "views/source_files.h"

namespace pt2calls::browser {

// A recording or a log, opened with one choice of frames.
class Subject {
 public:
  virtual ~Subject() = default;

  [[nodiscard]] virtual const TraceContext& context() const = 0;
  [[nodiscard]] virtual const RecordSelection& selection() const = 0;
  // Null for a log.
  [[nodiscard]] virtual Trace* trace() = 0;
  // Sends all records to `sink` and returns the warnings. XRay's overhead must be sent as kOverhead
  // records, not subtracted.
  virtual std::vector<std::string> read(RecordSink& sink) = 0;
  // What --time counts from. Only after a read.
  [[nodiscard]] virtual PerfTime origin() const = 0;
  // Throws Error if a file whose code or lines it has read was overwritten since.
  virtual void refuse_overwritten_programs() const = 0;
  // The start of a shell command that reads the same frames.
  [[nodiscard]] virtual std::string command() const = 0;
};

// A kind of frame that the page can turn on and off.
struct FrameSwitch {
  std::string name;
  std::string label;
  std::string obstacle;  // Why the user cannot change this switch. Empty if they can.
};

// The names of the switches that are on.
using Frames = std::set<std::string>;

// What the command line gives the browser.
struct Setting {
  std::string title;  // The file as the user named it.
  // The filters of the command line, each word after a space.
  std::string period;
  std::string other_filters;
  std::vector<FrameSwitch> switches;
  Frames first_frames;
  std::function<std::unique_ptr<Subject>(const Frames&)> open;
  NameLength names = NameLength::kShort;
  SourceFiles sources;
};

}  // namespace pt2calls::browser
