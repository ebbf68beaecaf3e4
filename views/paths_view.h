#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/call_paths.h"
#include "views/calls_views.h"

namespace pt2calls {

std::string too_deep_warning();

// What the views of the time in each distinct stack have in common.
class PathsView : public RecordSink {
 public:
  void consume(std::span<const Record> records) final { paths_.consume(records); }
  SpanAnalysis* span_analysis() final { return paths_.span_analysis(); }
  void finish() final;

 protected:
  using Path = PathTree::Path;

  PathsView(const TraceContext& context, ViewOptions options)
      : context_(context), options_(std::move(options)), paths_(context) {}

  virtual void write() = 0;

  [[nodiscard]] const TraceContext& context() const { return context_; }
  [[nodiscard]] const ViewOptions& options() const { return options_; }
  [[nodiscard]] size_t path_count() const { return paths_.tree().size(); }
  [[nodiscard]] const Path& at(PathId id) const { return paths_.tree()[id]; }
  [[nodiscard]] std::vector<PathId> children_by_name(PathId id) const;
  // The name, marked if it is inlined or if any of the path's calls is a guess.
  [[nodiscard]] std::string label_of(const Path& path, const std::string& name) const;

 private:
  const TraceContext& context_;
  ViewOptions options_;
  CallPaths paths_;
};

}  // namespace pt2calls
